# Builds the keeper as C# 5, against a ServiceBase that systemd can stop.
param($Source, $Library)
$ErrorActionPreference = 'Stop'
$base = @'
namespace System.ServiceProcess {
    using System.Runtime.InteropServices;
    public class ServiceBase {
        public string ServiceName { get; set; }
        protected virtual void OnStart(string[] args) { }
        protected virtual void OnStop() { }
        public static void Run(ServiceBase service) {
            var stop = new System.Threading.ManualResetEvent(false);
            using (PosixSignalRegistration.Create(PosixSignal.SIGTERM, signal => { signal.Cancel = true; stop.Set(); })) {
                service.OnStart(new string[0]);
                stop.WaitOne();
                service.OnStop();
            }
        }
    }
}
'@
Add-Type -TypeDefinition ([IO.File]::ReadAllText($Source) + $base) -OutputAssembly $Library -CompilerOptions /langversion:5
