# The twins of the scripts in images.go.

function Import-Images {
    $ctr, $archive = (Get-Local /k/ctr.exe), (Get-Local /run/slipway/images.tar)
    try {
        Receive-File $archive
        # A service counts as started before its program listens.
        foreach ($left in 60..0) {
            try { $null = Invoke-Native $ctr version; break } catch { if (-not $left) { throw } }
            Start-Sleep -Seconds 1
        }
        $null = Invoke-Native $ctr --namespace k8s.io images import --local --label 'io.cri-containerd.pinned=pinned' --label 'slipway/pinned=true' $archive
    } finally {
        [IO.File]::Delete($archive)
    }
}

function Unlock-Images {
    foreach ($name in $args) { $null = Invoke-Native (Get-Local /k/ctr.exe) --namespace k8s.io images label $name 'io.cri-containerd.pinned=' 'slipway/pinned=' }
}
