# The digest comes first in the content, because that of a file with a password would give the password away.
function Write-File($Folder, $Path) {
    $new = [IO.Path]::Combine([IO.Directory]::CreateDirectory((Get-Local $Folder)).FullName, '.slipway.' + [Guid]::NewGuid())
    try {
        $digest = [Text.Encoding]::ASCII.GetString($Incoming.ReadBytes($Incoming.ReadInt32())).Trim()
        Receive-File $new
        if ((Get-FileHash -LiteralPath $new -Algorithm SHA256).Hash -ne $digest) { throw 'the content arrived damaged or cut short' }
        Move-Over $new (Get-Local $Path)
    } finally {
        [IO.File]::Delete($new)
    }
}
