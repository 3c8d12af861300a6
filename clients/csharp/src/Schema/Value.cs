#nullable enable
using System;

namespace Afterimage
{
    /// <summary>
    /// A value in the shape of the server's schema, which the game's structs are read from and written to. It is a row
    /// of cells: one for each integer, reference and component of a float, with structs and small arrays laid out in
    /// place. A string, bytes or a list is the object of one cell. That is null if it is empty and never changes, so
    /// copies share it. A list is a Value too, with its elements one after another.
    /// </summary>
    internal sealed class Value
    {
        public readonly long[] Cells;

        /// <summary>Is empty for a type that has none.</summary>
        public readonly object?[] Objects;

        public Value(int width, bool hasObjects)
        {
            Cells = new long[width];
            Objects = hasObjects ? new object?[width] : Array.Empty<object?>();
        }

        public bool IsZero =>
            Array.TrueForAll(Cells, cell => cell == 0) && Array.TrueForAll(Objects, item => item == null);

        public static bool Equal(Value a, int atA, Value b, int atB, int width)
        {
            for (int i = 0; i < width; i++)
            {
                if (a.Cells[atA + i] != b.Cells[atB + i]) return false;
                if (a.Objects.Length > 0 && b.Objects.Length > 0 && !Equal(a.Objects[atA + i], b.Objects[atB + i]))
                {
                    return false;
                }
            }
            return true;
        }

        public static void Copy(Value from, int start, Value to, int at, int width)
        {
            Array.Copy(from.Cells, start, to.Cells, at, width);
            if (from.Objects.Length > 0 && to.Objects.Length > 0)
            {
                Array.Copy(from.Objects, start, to.Objects, at, width);
            }
        }

        public bool HasShapeOf(Value other) =>
            Cells.Length == other.Cells.Length && Objects.Length == other.Objects.Length;

        public double Float(int at) => BitConverter.Int64BitsToDouble(Cells[at]);

        public void SetFloat(int at, double v) => Cells[at] = BitConverter.DoubleToInt64Bits(v);

        public void CopyFrom(Value other) => Copy(other, 0, this, 0, Cells.Length);

        public void Clear(int at, int width)
        {
            Array.Clear(Cells, at, width);
            if (Objects.Length > 0) Array.Clear(Objects, at, width);
        }

        public Value Clone()
        {
            var copy = new Value(Cells.Length, Objects.Length > 0);
            copy.CopyFrom(this);
            return copy;
        }

        private static bool Equal(object? a, object? b) => a == b || (a, b) switch
        {
            (string x, string y) => x == y,
            (byte[] x, byte[] y) => Util.Same(x, y),
            (Value x, Value y) => x.Cells.Length == y.Cells.Length && Equal(x, 0, y, 0, x.Cells.Length),
            _ => false,
        };
    }
}
