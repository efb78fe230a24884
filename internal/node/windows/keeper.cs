// Written by Slipway. It makes a service of a program that cannot be one, or that would then keep no log.
// The compiler that comes with Windows takes C# 5.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.ServiceProcess;
using System.Text.RegularExpressions;
using System.Threading;

class Keeper : ServiceBase
{
    const long LargestLog = 20 << 20;
    readonly ManualResetEvent stopping = new ManualResetEvent(false);
    readonly object childLock = new object(), logLock = new object();
    Process child;

    static void Main(string[] args) { Run(new Keeper { ServiceName = args[0] }); }

    protected override void OnStart(string[] args) { new Thread(Keep) { IsBackground = true }.Start(); }

    // Only the program itself ends, so containers outlive a restart.
    protected override void OnStop()
    {
        lock (childLock)
        {
            stopping.Set();
            if (child == null || child.HasExited) return;
            child.Kill();
            child.WaitForExit(20000);
        }
    }

    void Keep()
    {
        do
        {
            try { RunOnce(); } catch (Exception failure) { Log("slipway: " + failure.Message); }
        } while (!stopping.WaitOne(5000));
    }

    void RunOnce()
    {
        var definition = File.ReadAllLines("C:/etc/slipway/services/" + ServiceName + ".conf")
            .Select(line => line.Split(new[] { '=' }, 2)).Where(pair => pair.Length == 2).ToLookup(pair => pair[0], pair => pair[1]);
        if (!definition["condition"].All(File.Exists)) return;
        var command = definition["command"].ToList();
        if (definition.Contains("prepare") && !Succeeds(definition["prepare"].ToList(), definition["variable"], command.Add)) return;
        Succeeds(command, definition["variable"], Log);
    }

    bool Succeeds(List<string> command, IEnumerable<string> variables, Action<string> print)
    {
        var start = new ProcessStartInfo(command[0], string.Join(" ", command.Skip(1).Select(Quote))) { UseShellExecute = false, RedirectStandardOutput = true, RedirectStandardError = true };
        foreach (var pair in variables.Select(variable => variable.Split(new[] { '=' }, 2))) start.EnvironmentVariables[pair[0]] = pair[1];
        var printed = new ManualResetEvent(false);
        using (var process = new Process { StartInfo = start })
        {
            process.OutputDataReceived += (sender, line) => { if (line.Data == null) printed.Set(); else print(line.Data); };
            process.ErrorDataReceived += (sender, line) => { if (line.Data != null) Log(line.Data); };
            lock (childLock)
            {
                if (stopping.WaitOne(0)) return false;
                process.Start();
                child = process;
            }
            process.BeginOutputReadLine();
            process.BeginErrorReadLine();
            // With no limit, this would also wait for the containers that share the program's output.
            while (!process.WaitForExit(60000)) { }
            printed.WaitOne(2000);
            lock (childLock) child = null;
            if (process.ExitCode != 0) Log("slipway: " + command[0] + " ended with " + process.ExitCode);
            return process.ExitCode == 0;
        }
    }

    // Backslashes count only before a quote.
    static string Quote(string word) { return "\"" + Regex.Replace(Regex.Replace(word, "(\\\\*)\"", "$1$1\\\""), "(\\\\+)$", "$1$1") + "\""; }

    // A full disk must not stop the program.
    void Log(string line)
    {
        var log = new FileInfo("C:/var/log/slipway/" + ServiceName + ".log");
        lock (logLock)
        {
            try
            {
                if (log.Exists && log.Length > LargestLog)
                {
                    File.Delete(log.FullName + ".1");
                    File.Move(log.FullName, log.FullName + ".1");
                }
                File.AppendAllText(log.FullName, line + "\n");
            }
            catch (SystemException) { }
        }
    }
}
