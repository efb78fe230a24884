# What every request has. Paths come as on Linux, and are on drive C, as kubeadm has them.

$LockFolder = '/ProgramData/Slipway'

function Get-Local($Path) { [IO.Path]::GetFullPath("C:$Path") }

# Base64 passes any code page, and any shell in between, unchanged.
function Send-Line($Stream, $Text) {
    [Console]::Out.WriteLine("slipway-$Stream " + [Convert]::ToBase64String([Text.Encoding]::UTF8.GetBytes("$Text`n")))
    [Console]::Out.Flush()
}

function Invoke-Request {
    try {
        $held = if ($Request.Lease) { Enter-Fence $Request.Lease }
        $arguments = @($Request.Arguments)
        $result = @(& $Request.Function @arguments)
        if ($result.Count) { Send-Line out (ConvertTo-Json -InputObject $result -Depth 5 -Compress) }
        if ($held) { $held.Dispose() }
    } catch {
        Send-Line error $_.Exception.Message
        exit 1
    }
    exit 0
}

# PowerShell takes no notice of a program's failure, and 5.1 takes any line on standard error for one.
function Invoke-Native($Program) {
    $found = Get-Command $Program -CommandType Application | Select-Object -First 1
    $ErrorActionPreference = 'Continue'
    $lines = @(& $found @args 2>&1 | ForEach-Object { "$_" })
    if ($LASTEXITCODE -ne 0) { throw "$($lines -join "`n")`n$Program ended with $LASTEXITCODE" }
    $lines
}

# The content comes in pieces, each after its length, so that its end is told from a lost connection.
function Receive-File($Path) {
    $file = [IO.File]::Create($Path)
    try {
        while (($length = $Incoming.ReadInt32()) -gt 0) {
            $piece = $Incoming.ReadBytes($length)
            $file.Write($piece, 0, $piece.Length)
        }
        $file.Flush($true)
    } finally {
        $file.Dispose()
    }
}

# Users may make files in any new folder of drive C. SIDs name SYSTEM and the administrators in every language.
function Protect-Folder($Path) {
    $folder = [IO.Directory]::CreateDirectory((Get-Local $Path)).FullName
    $null = Invoke-Native icacls.exe $folder /setowner '*S-1-5-32-544'
    $null = Invoke-Native icacls.exe $folder /reset
    $null = Invoke-Native icacls.exe $folder /inheritance:r /grant:r '*S-1-5-18:(OI)(CI)F' '*S-1-5-32-544:(OI)(CI)F'
}

function Test-Protected($Path) {
    $folder = Get-Local $Path
    [IO.Directory]::Exists($folder) -and (Get-Acl -LiteralPath $folder).AreAccessRulesProtected
}

# A program that runs cannot be replaced or deleted, but it can be renamed.
function Move-Over($From, $To) {
    $folder = [IO.Path]::GetDirectoryName($To)
    if (-not [IO.File]::Exists($To)) {
        [IO.File]::Move($From, $To)
    } elseif ($To.EndsWith('.exe')) {
        [IO.File]::Move($To, [IO.Path]::Combine($folder, '.slipway-old-' + [Guid]::NewGuid()))
        [IO.File]::Move($From, $To)
    } else {
        [IO.File]::Replace($From, $To, [NullString]::Value)
    }
    foreach ($old in [IO.Directory]::GetFiles($folder, '.slipway-old-*')) {
        try { [IO.File]::Delete($old) } catch { continue }
    }
}

function Set-Lines($Path, $Lines) {
    $file = Get-Local $Path
    $null = [IO.Directory]::CreateDirectory([IO.Path]::GetDirectoryName($file))
    [IO.File]::WriteAllText("$file.new", (@($Lines) -join "`n") + "`n")
    Move-Over "$file.new" $file
}

# It shares the file with a service that is writing it.
function Read-Text($Path) {
    $reader = New-Object IO.StreamReader([IO.File]::Open((Get-Local $Path), 'Open', 'Read', 'ReadWrite, Delete'))
    try { $reader.ReadToEnd() } finally { $reader.Dispose() }
}

function Get-Lines($Path) {
    if ([IO.File]::Exists((Get-Local $Path))) { (Read-Text $Path) -split "`r?`n" | Where-Object { $_ } }
}

function Find-Service($Name) { Get-Service -Name $Name -ErrorAction SilentlyContinue }

# The module for these comes with the feature Containers.
function Get-PodNetworks {
    if (Get-Command Get-HnsNetwork -ErrorAction SilentlyContinue) { Get-HnsNetwork }
}

# It runs a command only for the lock's holder, and makes the next holder wait for its end.
function Enter-Fence($Lease) {
    $held = [IO.File]::Open((Get-Local "$LockFolder/work"), 'OpenOrCreate', 'Read', 'Read')
    if (@(Get-Lines "$LockFolder/holder")[0] -cne $Lease) { throw 'this run no longer holds the lock' }
    $held
}
