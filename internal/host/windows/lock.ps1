# The host's end of the lock, which answers as lock.sh does.

function Open-Alone($Name, $Seconds) {
    $deadline = [DateTime]::UtcNow.AddSeconds($Seconds)
    while ($true) {
        try { return [IO.File]::Open((Get-Local "$LockFolder/$Name"), 'OpenOrCreate', 'ReadWrite', 'None') } catch [IO.IOException] {
            if ([DateTime]::UtcNow -ge $deadline) { return }
            Start-Sleep -Milliseconds 200
        }
    }
}

function Lock-Host($Id, $Holder, [int]$Life) {
    if (-not (Test-Protected $LockFolder)) { Protect-Folder $LockFolder }
    $lock = Open-Alone lock 2
    if (-not $lock) { return Send-Line out "taken $(@(Get-Lines "$LockFolder/holder")[-1])" }
    try {
        Set-Lines "$LockFolder/holder" $Id, $Holder
        $work = Open-Alone work 0
        if ($work) { $work.Dispose(); Send-Line out free } else { Send-Line out busy }
        # A beat is a piece of one byte. The length of the last piece starts with 0.
        $first = New-Object byte[] 1
        while ($true) {
            $reading = $Incoming.BaseStream.ReadAsync($first, 0, 1)
            if (-not $reading.Wait($Life * 1000) -or $reading.Result -eq 0 -or $first[0] -eq 0) { break }
            $null = $Incoming.ReadBytes(3 + $first[0])
            Send-Line out alive
        }
    } finally {
        [IO.File]::Delete((Get-Local "$LockFolder/holder"))
        $lock.Dispose()
    }
}

function Wait-Work {
    $work = Open-Alone work 1100
    if (-not $work) { throw 'it still runs' }
    $work.Dispose()
}
