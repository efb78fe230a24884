# Questions. None of them changes the host, or reads text that Windows translates.

function Test-Administrator { [bool]((Invoke-Native whoami.exe /groups /fo csv /nh) -match 'S-1-16-(12288|16384)') }

function Read-Files {
    foreach ($path in $args) {
        $file = Get-Local $path
        if ([IO.File]::Exists($file)) { '+' + (Read-Text $path) } elseif ([IO.Directory]::Exists($file)) { '+' } else { '' }
    }
}

function Get-Digest($File) { (Get-FileHash -LiteralPath $File -Algorithm SHA256).Hash.ToLowerInvariant() }

function Get-Digests {
    foreach ($path in $args) {
        if ([IO.File]::Exists((Get-Local $path))) { Get-Digest (Get-Local $path) } else { '' }
    }
}

function Get-Unit($Name) {
    $service = Find-Service $Name
    @{ Active = "$($service.Status)" -eq 'Running'; Enabled = "$($service.StartType)" -eq 'Automatic' }
}

# It has none while containerd is down. A label is looked for in the lines, as 5.1 would drop a filter's quotes.
function Get-Images {
    # Windows PowerShell drops the quotes in a program's arguments unless they are escaped.
    $filters = @($args | ForEach-Object { $_ -replace '"', '\"' })
    try { Invoke-Native (Get-Local /k/ctr.exe) --namespace k8s.io images list --quiet @filters | Where-Object { $_ -notmatch '\s' } } catch { return }
}

function Get-Log($Name, [int]$Count) { Get-Lines "/var/log/slipway/$($Name -replace '\.service$').log" | Select-Object -Last $Count | ForEach-Object { "$_" } }

# The kubelet reports the same value.
function Get-Boot {
    "$(Get-ItemPropertyValue -LiteralPath 'HKLM:\SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management\PrefetchParameters' -Name BootId)"
}

function Get-Unprotected { $args | Where-Object { -not (Test-Protected $_) } | ForEach-Object { "$_" } }

function Get-Networks {
    foreach ($network in Get-PodNetworks) { @{ Name = "$($network.Name)"; Kind = "$($network.Type)"; Address = "$($network.ManagementIP)" } }
}

function Get-Admitted {
    $rule = Get-NetFirewallRule -Name slipway -ErrorAction SilentlyContinue
    if ("$($rule.Enabled)" -eq 'True') { ($rule | Get-NetFirewallAddressFilter).RemoteAddress | ForEach-Object { "$_" } }
}

# Keys never leave the host.
function Get-PublicParts {
    foreach ($path in $args) {
        if (-not [IO.File]::Exists((Get-Local $path))) { continue }
        $path
        [regex]::Matches((Read-Text $path), '(?m)^-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----|^ *(client-certificate(-data)?|server): .*') | ForEach-Object { $_.Value }
    }
}
