# The twins of the scripts in files.go, ledger.go and staging.go.

function Copy-Aside($Path, $Copy) {
    if (-not [IO.File]::Exists((Get-Local $Copy))) { [IO.File]::Copy((Get-Local $Path), (Get-Local $Copy)) }
}

function Move-Staged($Staged, $Path) { Move-Over (Get-Local $Staged) (Get-Local $Path) }

function Add-ToLedger($Ledger) { Set-Lines $Ledger (@(Get-Lines $Ledger) + $args | Sort-Object -Unique) }

function Remove-FromLedger($Ledger) {
    $paths = $args
    foreach ($path in $paths) {
        $file = Get-Local $path
        $folder = [IO.Path]::GetDirectoryName($file)
        if (-not [IO.Directory]::Exists($folder)) { continue }
        if ([IO.File]::Exists("$file.before-slipway")) { Move-Over "$file.before-slipway" $file } else { [IO.File]::Delete($file) }
        [IO.File]::Delete([IO.Path]::Combine($folder, '.slipway-next-' + [IO.Path]::GetFileName($file)))
    }
    Set-Lines $Ledger (Get-Lines $Ledger | Where-Object { $paths -notcontains $_ })
}
