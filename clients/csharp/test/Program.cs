// Runs every public method of every class whose name ends in Tests, or those whose names contain an argument.

using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using System.Collections.Concurrent;
using System.Reflection;

namespace Afterimage.Tests
{
    internal static class Program
    {
        /// <summary>Most tests wait for a server.</summary>
        private const int Threads = 8;

        private static int Main(string[] args)
        {
            if (args.FirstOrDefault() == "--bench") return Bench.Run();
            var tests = new ConcurrentQueue<MethodInfo>(typeof(Program).Assembly.GetTypes()
                .Where(type => type.Name.EndsWith("Tests", StringComparison.Ordinal))
                .SelectMany(type => type.GetMethods(BindingFlags.Public | BindingFlags.Static))
                .Where(test => args.Length == 0 || args.Any(NameOf(test).Contains)));
            int passed = 0, failed = 0;
            void Work()
            {
                while (tests.TryDequeue(out MethodInfo test))
                {
                    if (Passes(test)) Interlocked.Increment(ref passed);
                    else Interlocked.Increment(ref failed);
                }
            }
            var workers = Enumerable.Range(0, Threads).Select(_ => new Thread(Work)).ToList();
            workers.ForEach(worker => worker.Start());
            workers.ForEach(worker => worker.Join());
            Console.WriteLine($"{passed} passed, {failed} failed");
            return failed == 0 && passed > 0 ? 0 : 1;
        }

        private static string NameOf(MethodInfo test) => $"{test.DeclaringType.Name}.{test.Name}";

        private static bool Passes(MethodInfo test)
        {
            var watch = Stopwatch.StartNew();
            try
            {
                test.Invoke(null, null);
                if (watch.Elapsed.TotalSeconds > 5)
                {
                    Console.WriteLine($"slow {NameOf(test)}: {watch.Elapsed.TotalSeconds:F0} s");
                }
                return true;
            }
            catch (TargetInvocationException error)
            {
                Console.WriteLine($"FAIL {NameOf(test)}: {error.InnerException}");
                return false;
            }
        }
    }

    internal static class Expect
    {
        public static void True(bool condition, string what)
        {
            if (!condition) throw new InvalidOperationException($"expected {what}");
        }

        public static void Equal<T>(T got, T want, string what = "") =>
            True(Equals(got, want), $"{what} {want}, got {got}");

        /// <summary>Compares a list with its items as text, joined by spaces.</summary>
        public static void Items<T>(IEnumerable<T> got, string want) => Equal(string.Join(" ", got), want);

        public static void Within(double got, double low, double high, string what = "") =>
            True(got >= low && got <= high, $"{what} from {low} to {high}, got {got}");

        public static void Near(double got, double want, double tolerance, string what = "") =>
            Within(got, want - tolerance, want + tolerance, what);

        public static T Throws<T>(Action run, string saying) where T : Exception
        {
            try
            {
                run();
            }
            catch (T error)
            {
                True(error.Message.Contains(saying), $"an error that says {saying}, got {error}");
                return error;
            }
            throw new InvalidOperationException($"expected a {typeof(T).Name} that says {saying}");
        }

        /// <summary>Waits for a task, and throws its own error.</summary>
        public static T Await<T>(this Task<T> task) => task.GetAwaiter().GetResult();

        public static byte[] Base64(this Json json) => Convert.FromBase64String(json.Text);

        public static string Hex(ReadOnlySpan<byte> bytes) =>
            BitConverter.ToString(bytes.ToArray()).Replace("-", "").ToLowerInvariant();
    }
}
