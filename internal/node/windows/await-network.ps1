# It runs before kube-proxy, and prints the argument that only the running pod network knows.
param($Network, $Endpoint, $Template, $Settings)
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'

function Wait-For($What, $Find) {
    foreach ($second in 1..120) {
        $found = & $Find | Select-Object -First 1
        if ($found) { return $found }
        Start-Sleep -Seconds 1
    }
    throw "the pod network has not made $What"
}

$found = Wait-For "the HNS network $Network" { Get-HnsNetwork | Where-Object { $_.Name -eq $Network -and $_.ManagementIP } }
if ($found.Type -ne 'Overlay') { return }
if ($Endpoint) {
    $own = Wait-For "the endpoint $Endpoint" { Get-HnsEndpoint | Where-Object { $_.Name -eq $Endpoint } }
    return "--source-vip=$($own.IPAddress)"
}

# Of the node's range, the first address is the gateway's, the second is kube-proxy's, and the others are for pods.
$subnet = @($found.Subnets)[0].AddressPrefix
$null = $subnet -match '^(.*\.)(\d+)/'
$start, $last = $Matches[1], [int]$Matches[2]
$text = [IO.File]::ReadAllText($Template) -replace '(?m)^#.*\n' -creplace 'SUBNET', $subnet -creplace 'FIRST', "$start$($last + 3)"
[IO.File]::WriteAllText($Settings, $text)
"--source-vip=$start$($last + 2)"
