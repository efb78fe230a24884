# The twins of the scripts in service.go. Each service is the one keeper, which reads what to run from a file of the service's name.

function Restart-Own($Name) { Restart-Service -Name $Name }

function Start-Own($Mark, $Name) {
    $command = '"{0}" {1}' -f (Get-Local /k/slipway-service.exe), $Name
    if (-not (Find-Service $Name)) { $null = New-Service -Name $Name -BinaryPathName $command -StartupType Manual -Description 'Set up by Slipway' }
    # The last action repeats. Automatic comes after it, as that says that all is set.
    $null = Invoke-Native sc.exe failure $Name reset= 60 actions= restart/5000
    Set-Service -Name $Name -StartupType Automatic
    if ([IO.File]::Exists((Get-Local $Mark))) {
        Stop-Service -Name $Name
        [IO.File]::Delete((Get-Local $Mark))
    }
    Start-Service -Name $Name
}
