using System;
using System.Globalization;
using System.Linq;
using System.Collections;
using Specimen;

namespace Afterimage.Tests
{
    /// <summary>
    /// Compares the game's structs with what Game.Truth in internal/tools/conformance says. Floats must have the same
    /// bits.
    /// </summary>
    internal static class Truth
    {
        public static void ExpectWorld(Client client, Json truth)
        {
            var (medleys, walkers) = (client.View<Medley>(), client.View<Walker>());
            int TagOf(Entity entity) =>
                entity.IsNone ? 0 : medleys.Get(entity)?.Value.Tag ?? walkers.Get(entity)?.Value.Tag ?? -1;
            Expect.Equal(medleys.Count + walkers.Count, truth.Raw.Split("\"Tag\":").Length - 1, "entities:");
            Expect.True(medleys.Count > 1 && walkers.Count > 1, "several of each type");
            foreach (var entry in medleys.All) ExpectValue(entry.Value, truth[$"{entry.Value.Tag}"], "Medley", TagOf);
            foreach (var entry in walkers.All) ExpectValue(entry.Value, truth[$"{entry.Value.Tag}"], "Walker", TagOf);
        }

        public static void ExpectValue(object value, Json want, string path, Func<Entity, int> tagOf)
        {
            if (value is IData)
            {
                Expect.True(want.Exists, $"no {path}");
                foreach (var field in value.GetType().GetFields())
                {
                    ExpectValue(field.GetValue(value), want[field.Name], $"{path}.{field.Name}", tagOf);
                }
            }
            else if (value is IDictionary map)
            {
                Expect.Equal(map.Count, want.Items.Length, path);
                foreach (DictionaryEntry entry in map)
                {
                    ExpectValue(entry.Value, want.Items.Single(pair => pair.Items[0].Text == Text(entry.Key)).Items[1],
                        path, tagOf);
                }
            }
            else if (value is Array list && value.GetType() != typeof(byte[]))
            {
                var items = list.Cast<object>().ToList();
                Expect.Equal(items.Count, want.Items.Length, path);
                for (int i = 0; i < items.Count; i++) ExpectValue(items[i], want.Items[i], $"{path}[{i}]", tagOf);
            }
            else if (Components(value) is double[] components)
            {
                // A field that this client does not receive is zero, and JSON has one zero.
                for (int i = 0; i < components.Length; i++)
                {
                    Expect.Equal(components[i], want.Exists ? want.Items[i].Number : 0, path);
                }
            }
            else if (value is Entity entity)
            {
                Expect.Equal(tagOf(entity), (int)want.Number, path);
            }
            else
            {
                Expect.Equal(Text(value), want.Exists || value is string ? want.Text : "0", path);
            }
        }

        public static double[] Components(object value) => value switch
        {
            float v => new double[] { v },
            double v => new[] { v },
            Vec2 v => new double[] { v.X, v.Y },
            Vec3 v => new double[] { v.X, v.Y, v.Z },
            Quat v => new double[] { v.X, v.Y, v.Z, v.W },
            _ => null,
        };

        private static string Text(object value) => value switch
        {
            bool flag => flag ? "true" : "false",
            byte[] bytes => Expect.Hex(bytes),
            Timestamp time => time.UnixNanoseconds?.ToString(CultureInfo.InvariantCulture) ?? "null",
            Enum choice => choice.ToString("d"),
            _ => Convert.ToString(value, CultureInfo.InvariantCulture),
        };
    }
}
