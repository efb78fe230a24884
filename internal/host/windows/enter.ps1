# All that is on the command line. The rest comes on standard input, which has no limit and needs no quoting.
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
$Incoming = New-Object IO.BinaryReader([Console]::OpenStandardInput())
$Request = [Text.Encoding]::UTF8.GetString($Incoming.ReadBytes($Incoming.ReadInt32())) | ConvertFrom-Json
. ([ScriptBlock]::Create($Request.Library))
Invoke-Request
