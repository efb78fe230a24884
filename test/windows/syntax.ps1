# Prints what the scripts have that Windows PowerShell 5.1 and .NET Framework lack. Commands and members that are not listed count as lacking.
using namespace System.Management.Automation.Language
$ErrorActionPreference = 'Stop'

# From the reference for 5.1. The stand-ins judge the cmdlets that only Windows has.
$commands = @{
    'ConvertFrom-Json' = ''; 'ConvertTo-Json' = 'InputObject Depth Compress'; 'ForEach-Object' = ''; 'Where-Object' = ''; 'Out-Null' = ''; 'New-Object' = ''
    'Get-Command' = 'CommandType'; 'Get-FileHash' = 'LiteralPath Algorithm'; 'Get-Process' = 'Name'; 'New-Item' = 'ItemType Path Value'
    'Select-Object' = 'First Last'; 'Sort-Object' = 'Unique'; 'Start-Sleep' = 'Seconds Milliseconds'; 'Get-HnsEndpoint' = ''
}
# From the reference for .NET Framework 4.8, with the numbers of arguments that are used.
$members = -split @'
AddSeconds/1 Combine/2 Contains/1 Copy/2 Create/1 CreateDirectory/1 Delete/0 Delete/1 Dispose/0 EndsWith/1 Exists/1 Flush/0 Flush/1 GetBytes/1 GetDirectoryName/1 GetFileName/1 GetFiles/2
GetFileSystemEntries/1 GetFileSystemInfos/0 GetFullPath/1 GetString/1 Matches/2 Move/2 NewGuid/0 Open/4 OpenStandardInput/0 ReadAllText/1 ReadAsync/3 ReadBytes/1 ReadInt32/0 ReadToEnd/0
Replace/3 ToBase64String/1 ToLowerInvariant/0 ToUnixTimeMilliseconds/0 Trim/0 Wait/1 Write/3 WriteAllText/2 WriteLine/1
'@

function Get-Nodes($Tree, [type]$Kind) { $Tree.FindAll({ $args[0] -is $Kind }, $true) }

foreach ($function in Get-Nodes ([Parser]::ParseFile("$PSScriptRoot/cmdlets.psm1", [ref]$null, [ref]$null)) ([FunctionDefinitionAst])) {
    if ($function.Body.ParamBlock) { $commands[$function.Name] = "$($function.Body.ParamBlock.Parameters.Name.VariablePath)" }
}
$scripts = foreach ($path in $args) {
    $tokens = $errors = $null
    @{ Path = $path; Tree = [Parser]::ParseFile($path, [ref]$tokens, [ref]$errors); Tokens = $tokens; Errors = $errors }
}
$own = $scripts | ForEach-Object { Get-Nodes $_.Tree ([FunctionDefinitionAst]) } | ForEach-Object Name

foreach ($script in $scripts) {
    function Send-Fault($Node, $What) { '{0}:{1}: {2}' -f $script.Path, $Node.Extent.StartLineNumber, $What }
    $script.Errors | ForEach-Object { Send-Fault $_ $_.Message }
    foreach ($token in $script.Tokens) {
        if ("$($token.Kind)" -match '^(Question|AndAnd|OrOr|Clean)') { Send-Fault $token "the token $token" }
        # 5.1 reads a file with no BOM in the local code page.
        if ($token.Text -cmatch '[^\x00-\x7f]|`[eu]' -or ($token.Kind -eq 'Number' -and $token.Text -match '^0b|[suyn]$')) { Send-Fault $token "the text $token" }
    }
    Get-Nodes $script.Tree ([PipelineAst]) | Where-Object Background | ForEach-Object { Send-Fault $_ 'a job with &' }
    Get-Nodes $script.Tree ([VariableExpressionAst]) | Where-Object { "$($_.VariablePath)" -match '^(Is(Windows|Linux|MacOS|CoreCLR)|PSStyle|PSNative.*)$' } | ForEach-Object { Send-Fault $_ "the variable $_" }
    foreach ($call in Get-Nodes $script.Tree ([InvokeMemberExpressionAst])) {
        if (($name = "$($call.Member)/$($call.Arguments.Count)") -notin $members) { Send-Fault $call "the method $name" }
    }
    foreach ($call in Get-Nodes $script.Tree ([CommandAst])) {
        $name = $call.GetCommandName()
        if (-not $name -or $name -in $own) { continue }
        if (-not $commands.ContainsKey($name)) { Send-Fault $call "the command $name"; continue }
        $call.CommandElements | Where-Object { $_ -is [CommandParameterAst] -and $_.ParameterName -notin -split "$($commands[$name]) ErrorAction WarningAction" } | ForEach-Object { Send-Fault $_ "$name $_" }
    }
}
