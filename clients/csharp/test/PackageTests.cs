using System;
using System.IO;
using System.Linq;
using System.Text;

namespace Afterimage.Tests
{
    internal static class PackageTests
    {
        /// <summary>Unity ignores a file of a package that has none, and two with one GUID.</summary>
        public static void EachFileOfTheUnityPackageHasItsOwnMeta()
        {
            var paths = Directory.GetFileSystemEntries("src", "*", SearchOption.AllDirectories)
                .Where(path => Path.GetFileName(path) != "Samples~").ToList();
            var metas = paths.Where(path => path.EndsWith(".meta", StringComparison.Ordinal)).ToList();
            Expect.Items(paths.Except(metas).Where(path => !File.Exists(path + ".meta")), "");
            Expect.Items(metas.Where(meta => !paths.Contains(meta[..^5])), "");
            Expect.Equal(metas.Select(meta => File.ReadLines(meta)
                .Single(line => line.StartsWith("guid: ", StringComparison.Ordinal))).Distinct().Count(), metas.Count);
        }

        public static void OnlyTheSampleTouchesUnity()
        {
            var sources = Directory.GetFiles("src", "*.cs", SearchOption.AllDirectories);
            Expect.Items(sources.Where(path => File.ReadAllText(path).Contains("UnityEngine")).Select(Path.GetFileName),
                "World.cs");
            Expect.Within(File.ReadAllLines("src/Samples~/World/World.cs").Length, 1, 149);
        }

        public static void BothPackagesHaveOneVersion()
        {
            Json package = Json.Parse(File.ReadAllText("src/package.json"));
            Expect.Equal(package["version"].Text, typeof(Client).Assembly.GetName().Version.ToString(3));
            Expect.Equal(Json.Parse(File.ReadAllText("src/Afterimage.asmdef"))["name"].Text,
                typeof(Client).Assembly.GetName().Name);
            Expect.True(
                Directory.Exists("src/" + package["samples"].Items[0]["path"].Text), "the sample where it is listed");
        }

        /// <summary>
        /// IL2CPP cannot run what is generated at run time, and trimming drops what only reflection reaches.
        /// </summary>
        public static void TheLibraryUsesNoReflection()
        {
            string library = Encoding.ASCII.GetString(File.ReadAllBytes(typeof(Client).Assembly.Location));
            string[] banned = { "System.Reflection.Emit", "System.Linq.Expressions", "Activator", "MakeGenericType",
                "GetMethod", "GetField", "DllImport" };
            Expect.Items(banned.Where(library.Contains), "");
        }
    }
}
