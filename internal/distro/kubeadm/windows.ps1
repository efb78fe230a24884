# The twins of the scripts in this package. A Windows host is only ever a worker.

$Record, $Unfinished = '/etc/slipway/member.yaml', '/etc/slipway/member.unfinished.yaml'

function Invoke-Kubeadm {
    # It looks for the kubelet there.
    $env:PATH = (Get-Local /k) + [IO.Path]::PathSeparator + $env:PATH
    try {
        Invoke-Native (Get-Local /k/kubeadm.exe) @args --config C:/run/slipway/kubeadm.yaml
        if ($args[0] -eq 'join') { Move-Over (Get-Local $Unfinished) (Get-Local $Record) }
    } finally {
        foreach ($name in 'kubeadm.yaml', 'discovery.yaml') { [IO.File]::Delete((Get-Local "/run/slipway/$name")) }
    }
}

function Suspend-Kubelet($Settings) {
    if ([IO.File]::Exists((Get-Local $Record)) -and -not [IO.File]::Exists((Get-Local $Unfinished))) { Move-Over (Get-Local $Record) (Get-Local $Unfinished) }
    if ([IO.File]::Exists((Get-Local $Settings))) { Move-Over (Get-Local $Settings) (Get-Local "$Settings.halted") }
}

function Set-KubeletCertificate($File, $Link) {
    [IO.File]::Delete((Get-Local $Link))
    $null = New-Item -ItemType SymbolicLink -Path (Get-Local $Link) -Value (Get-Local $File)
    Restart-Service -Name kubelet
}

function Set-Server($Server, $Path) {
    Set-Lines $Path ((Get-Lines $Path) -replace '^( *server: ).*', "`${1}$Server")
    Restart-Service -Name kubelet
}
