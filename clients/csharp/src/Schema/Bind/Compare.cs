// Finds where a predicted value is wrong. A float is right if it is off by less than its threshold, which defaults to
// its step. The texts have the form of Go's, so that a server's inspector reads the same for every client.

#nullable enable
using System;
using System.Globalization;
using System.Linq;
using Entries = System.ValueTuple<Afterimage.Value, int, int>;

namespace Afterimage
{
    internal sealed class Mismatch
    {
        public readonly string Field, Predicted, Actual;

        public Mismatch(string field, string predicted, string actual) =>
            (Field, Predicted, Actual) = (field, predicted, actual);

        /// <summary>Returns the first mismatch within a part.</summary>
        public static Mismatch? In(Part part, Value predicted, Value actual) =>
            Find(part.Codec, part.Field, predicted, part.At, actual, part.At)?.Within(part.Path);

        private static Mismatch? Find(FieldCodec codec, Field field, Value a, int atA, Value b, int atB)
        {
            if (field.Unknown || Value.Equal(a, atA, b, atB, codec.Width)) return null;
            if (codec is ListCodec list) return InList(list, field, list.Entries(a, atA), list.Entries(b, atB));
            if (codec is BytesCodec) return InBytes((byte[]?)a.Objects[atA], (byte[]?)b.Objects[atB]);
            if (codec is StructCodec holder)
            {
                foreach (var (inner, member, at) in holder.Members)
                {
                    if (Find(member, inner, a, atA + at, b, atB + at) is Mismatch found)
                    {
                        return found.Within($".{inner.Name}");
                    }
                }
                return null;
            }
            bool agree = codec is FloatCodec floats
                ? Agree(floats, field, a, atA, b, atB)
                : codec is not RefCodec && Util.Same(Pack(codec, a, atA), Pack(codec, b, atB));
            return agree ? null : new Mismatch("", Text(codec, field, a, atA), Text(codec, field, b, atB));
        }

        private static Mismatch Lengths(int a, int b) => new("", $"length {a}", $"length {b}");

        private static Mismatch? InList(ListCodec codec, Field field, Entries predicted, Entries actual)
        {
            var ((a, atA, count), (b, atB, actualCount)) = (predicted, actual);
            if (count != actualCount) return Lengths(count, actualCount);
            for (int i = 0; i < count; i++, atA += codec.Stride, atB += codec.Stride)
            {
                Mismatch? found = Value.Equal(a, atA, b, atB, codec.ElemAt)
                    ? Find(codec.Elem, field.Elem!, a, atA + codec.ElemAt, b, atB + codec.ElemAt)
                    : new Mismatch("", "present", "absent");
                if (found == null) continue;
                string key = codec.Key == null ? $"{i}" : Text(codec.Key, field.Key!, a, atA).Trim('"');
                return found.Within($"[{key}]");
            }
            return null;
        }

        private static Mismatch InBytes(ReadOnlySpan<byte> a, ReadOnlySpan<byte> b)
        {
            if (a.Length != b.Length) return Lengths(a.Length, b.Length);
            int i = 0;
            while (a.At(i) == b.At(i)) i++;
            return new Mismatch($"[{i}]", $"{a.At(i)}", $"{b.At(i)}");
        }

        private static ReadOnlySpan<byte> Pack(FieldCodec codec, Value value, int at)
        {
            var to = new Writer();
            codec.Write(to, value, at, false);
            return to.Span;
        }

        private static bool Agree(FloatCodec codec, Field field, Value a, int atA, Value b, int atB)
        {
            Span<double> x = stackalloc double[4], y = stackalloc double[4];
            double apart = 0;
            for (int i = 0; i < codec.Dims; i++)
            {
                (x[i], y[i]) = (a.Float(atA + i), b.Float(atB + i));
                apart = Math.Max(apart, Math.Abs(x[i] - y[i]));
            }
            if (apart == 0) return true;
            if (codec.IsAngle) apart = Math.Abs(FloatCodec.WrapAngle(x[0] - y[0]));
            if (codec.IsRotation) apart = AngleBetween(x, y);
            // A step in each component turns a rotation by about four times that angle.
            double step = codec.IsExact ? 0 : codec.Step * (codec.IsRotation ? 4 : 1);
            return apart < (field.Threshold != 0 ? field.Threshold : step);
        }

        private static double AngleBetween(Span<double> a, Span<double> b)
        {
            Layout.Normalize(a);
            Layout.Normalize(b);
            double sum = 0, difference = 0;
            for (int i = 0; i < 4; i++)
            {
                sum += (a[i] + b[i]) * (a[i] + b[i]);
                difference += (a[i] - b[i]) * (a[i] - b[i]);
            }
            return 4 * Math.Asin(Math.Sqrt(Math.Min(sum, difference)) / 2);
        }

        private static string Text(FieldCodec codec, Field field, Value value, int at) => codec switch
        {
            FloatCodec floats => FloatText(floats, value, at),
            IntCodec when field.Kind == "bool" => value.Cells[at] != 0 ? "true" : "false",
            IntCodec integer => integer.Text(value.Cells[at]),
            StringCodec => Json.Quote((string?)value.Objects[at] ?? ""),
            ChoiceCodec => (string?)value.Objects[at] ?? "",
            TimeCodec => Timestamp.FromCell(value.Cells[at]).ToString(),
            _ => value.Cells[at].ToString(CultureInfo.InvariantCulture),
        };

        private static string FloatText(FloatCodec codec, Value value, int at)
        {
            var invariant = CultureInfo.InvariantCulture;
            string Shortest(double v) =>
                codec.IsSingle ? ((float)v).ToString("R", invariant) : v.ToString("R", invariant);
            string text = string.Join(" ", Enumerable.Range(at, codec.Dims).Select(value.Float).Select(Shortest));
            return codec.Dims > 1 ? "{" + text + "}" : text;
        }

        private Mismatch Within(string path) => new(path + Field, Predicted, Actual);
    }
}
