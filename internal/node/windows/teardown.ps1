# What teardown.go changes. Each function also copes with a host on which it has run before, in whole or in part.

# Remove-Item of 5.1 would follow a link into a volume.
function Remove-Tree($Entry) {
    $linked = $Entry.Attributes -band [IO.FileAttributes]::ReparsePoint
    if (-not $linked) {
        if ($Entry -is [IO.DirectoryInfo]) { foreach ($inner in $Entry.GetFileSystemInfos()) { Remove-Tree $inner } }
        $Entry.Attributes = $Entry.Attributes -band -bnot [IO.FileAttributes]::ReadOnly
    }
    $Entry.Delete()
}

function Remove-Paths {
    foreach ($path in $args) {
        $local = Get-Local $path
        if ([IO.Directory]::Exists($local)) { Remove-Tree ([IO.DirectoryInfo]$local) } elseif ([IO.File]::Exists($local)) { Remove-Tree ([IO.FileInfo]$local) }
    }
}

function Invoke-Runtime($Program) {
    if ((Get-Process -Name containerd -ErrorAction SilentlyContinue) -and [IO.File]::Exists((Get-Local "/k/$Program"))) { Invoke-Native (Get-Local "/k/$Program") @args }
}

function Stop-Pods($Pipe) {
    foreach ($name in 'kubelet', 'kube-proxy', 'flanneld') {
        if (Find-Service $name) { Stop-Service -Name $name }
    }
    $null = Invoke-Runtime crictl.exe --runtime-endpoint $Pipe --timeout 2m rmp --all --force
}

# Only containerd can delete a layer's files.
function Remove-Services {
    $images = @(Invoke-Runtime ctr.exe --namespace k8s.io images list --quiet)
    foreach ($image in $images) { $null = Invoke-Runtime ctr.exe --namespace k8s.io images delete --sync $image }
    foreach ($name in $args) {
        if (-not (Find-Service $name)) { continue }
        Stop-Service -Name $name
        $null = Invoke-Native sc.exe delete $name
    }
    if (Get-NetFirewallRule -Name slipway -ErrorAction SilentlyContinue) { Remove-NetFirewallRule -Name slipway }
}

function Remove-Networks($Pattern) { Get-PodNetworks | Where-Object { $_.Name -match $Pattern } | Remove-HnsNetwork | Out-Null }

function Remove-Empty {
    foreach ($path in $args) {
        $folder = Get-Local $path
        if ([IO.Directory]::Exists($folder) -and -not [IO.Directory]::GetFileSystemEntries($folder)) { [IO.Directory]::Delete($folder) }
    }
}
