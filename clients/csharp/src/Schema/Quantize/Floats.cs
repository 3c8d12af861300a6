#nullable enable
using System;
using System.Linq;
using System.Runtime.CompilerServices;

namespace Afterimage
{
    /// <summary>
    /// A float, a vector, an angle or a rotation. Each component is a cell, with the bits of a double.
    /// </summary>
    internal sealed class FloatCodec : NumberCodec
    {
        public readonly int Dims;
        public readonly bool IsAngle, IsRotation, IsExact, IsSingle;

        /// <summary>Whether it is a rounded rotation, whose first lane names the component that is left out.</summary>
        public readonly bool IsFolded;

        /// <summary>Whether it is exact and of float64s, which take two lanes each.</summary>
        public readonly bool HasLowHalves;

        /// <summary>The largest lane of a rounded angle or rotation.</summary>
        public readonly int Reach;

        /// <summary>It means nothing if the codec is exact.</summary>
        public readonly double Step;

        private const double Turn = 2 * Math.PI;
        private const double Sqrt2 = 1.4142135623730951;

        /// <summary>The float32 nearest to π is above it, outside [-π, π).</summary>
        private const double BelowPi = 3.141592502593994;

        private readonly Scale? scale;
        private readonly double origin;
        private readonly double[] components = new double[4];

        public FloatCodec(Field field, bool exact) : base(LanesOf(field, exact))
        {
            Width = Dims = field.Dims;
            IsAngle = field.Kind == "angle";
            IsRotation = field.Kind == "rotation";
            IsExact = exact || (field.Scale == null && field.Bits == 0);
            IsSingle = field.Precision == 32;
            IsFolded = IsRotation && !IsExact;
            HasLowHalves = IsExact && !IsSingle;
            Reach = ReachOf(field);
            scale = exact ? null : field.Scale;
            origin = scale?.Origin ?? 0;
            Step = scale?.Step ?? (IsAngle ? Turn / (2.0 * Reach + 2) : Sqrt2 / 2 / Reach);
        }

        public static double WrapAngle(double radians) =>
            Math.Abs(radians) < 3 ? radians : radians - Turn * Math.Floor(radians / Turn + 0.5);

        public double Narrow(double v) => IsSingle ? (float)v : v;

        public void ToComponents(Value value, int at, double[] pose, int to)
        {
            for (int i = 0; i < Dims; i++) pose[to + i] = value.Float(at + i);
        }

        /// <summary>Undoes ToComponents, rounding as Go does when it stores the field.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public void FromComponents(double[] pose, int from, Value value, int at)
        {
            if (IsAngle && !IsExact)
            {
                double angle = WrapAngle(pose[from]);
                value.SetFloat(at, IsSingle ? (float)Util.Clamp(angle, -BelowPi, BelowPi) : angle);
                return;
            }
            for (int i = 0; i < Dims; i++) value.SetFloat(at + i, Narrow(pose[from + i]));
        }

        public override void Set(int[] row, int lane, Value value, int at)
        {
            Dequantize(row, lane, components, 0);
            FromComponents(components, 0, value, at);
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public void Dequantize(int[] row, int lane, double[] pose, int to)
        {
            if (IsExact) ReadExact(row, lane, pose, to);
            else if (IsRotation) Unfold(row, lane, pose, to);
            else for (int i = 0; i < Dims; i++) pose[to + i] = origin + row[lane + i] * Step;
        }

        public override void Quantize(Value value, int at, int[] row, int lane, bool strict = false)
        {
            for (int i = 0; i < Dims; i++)
            {
                components[i] = Narrow(value.Float(at + i));
                if (!double.IsFinite(components[i]))
                {
                    components[i] = strict ? throw Invalid($"is not a finite number") : 0;
                }
            }
            if (IsFolded) Fold(components, row, lane);
            else for (int i = 0; i < Dims; i++) QuantizeOne(components[i], row, lane, i, strict);
        }

        private static int ReachOf(Field field) => field.Bits > 0 ? (1 << (field.Bits - 1)) - 1 : 0;

        private static Lane[] LanesOf(Field field, bool exact)
        {
            int reach = ReachOf(field);
            if (!exact && field.Scale != null)
            {
                return Enumerable.Repeat(new Lane(field.Scale.Min, field.Scale.Max), field.Dims).ToArray();
            }
            if (exact || field.Bits == 0)
            {
                return Enumerable.Repeat(Lane.Whole, field.Dims * field.Precision / 32).ToArray();
            }
            if (field.Kind == "angle") return new[] { new Lane(-reach - 1, reach) };
            return Enumerable.Repeat(new Lane(-reach, reach), 3).Prepend(new Lane(0, 3)).ToArray();
        }

        /// <summary>Maps a float's bits to an integer that sorts as the floats do, and back.</summary>
        private static int Sorted(int bits) => bits ^ ((bits >> 31) & int.MaxValue);

        private static long Sorted(long bits) => bits ^ ((bits >> 63) & long.MaxValue);

        private void ReadExact(int[] row, int lane, double[] pose, int to)
        {
            for (int i = 0; i < Dims; i++)
            {
                double v = IsSingle
                    ? BitConverter.Int32BitsToSingle(Sorted(row[lane + i]))
                    : BitConverter.Int64BitsToDouble(
                        Sorted(((long)row[lane + 2 * i] << 32) | (uint)row[lane + 2 * i + 1]));
                pose[to + i] = double.IsFinite(v) ? v : 0;
            }
        }

        private void QuantizeOne(double v, int[] row, int lane, int i, bool strict)
        {
            if (scale != null)
            {
                double steps = Util.Round((v - origin) / Step);
                row[lane + i] = (int)Util.Clamp(steps, scale.Min, scale.Max);
                bool outside = (float)v < (float)scale.Low || (float)v > (float)scale.High;
                if (strict && row[lane + i] != steps && outside)
                {
                    throw Invalid($"is not from {scale.Low} to {scale.High}");
                }
            }
            else if (!IsExact)
            {
                int spare = 32 - Lanes[0].Bits;
                row[lane] = ((int)(long)Util.Round((Math.Abs(v) > 1e6 ? v % Turn : v) / Step) << spare) >> spare;
            }
            else if (IsSingle)
            {
                row[lane + i] = Sorted(BitConverter.SingleToInt32Bits((float)v));
            }
            else
            {
                long bits = Sorted(BitConverter.DoubleToInt64Bits(v));
                (row[lane + 2 * i], row[lane + 2 * i + 1]) = ((int)(bits >> 32), (int)bits);
            }
        }

        /// <summary>Stores the index of a quaternion's largest component, and the other three.</summary>
        private void Fold(double[] q, int[] row, int lane)
        {
            int largest = 3;
            for (int i = 0; i < 3; i++)
            {
                if (Math.Abs(q[i]) > Math.Abs(q[largest])) largest = i;
            }
            double unit = q[largest] == 0 ? 1 : q[largest];
            double a = q[largest > 0 ? 0 : 1] / unit, b = q[largest > 1 ? 1 : 2] / unit, c =
                q[largest > 2 ? 2 : 3] / unit;
            double factor = Sqrt2 * Reach / Math.Sqrt(a * a + b * b + c * c + 1);
            row[lane] = largest;
            row[lane + 1] = (int)Util.Round(a * factor);
            row[lane + 2] = (int)Util.Round(b * factor);
            row[lane + 3] = (int)Util.Round(c * factor);
        }

        private void Unfold(int[] row, int lane, double[] q, int to)
        {
            int largest = row[lane] & 3;
            double squared = 0;
            for (int i = 1; i < 4; i++) squared += row[lane + i] * Step * (row[lane + i] * Step);
            double length = squared > 1 ? Math.Sqrt(squared) : 1;
            for (int i = 0; i < 3; i++) q[to + (i < largest ? i : i + 1)] = row[lane + 1 + i] * Step / length;
            q[to + largest] = Math.Sqrt(Math.Max(1 - squared, 0));
        }
    }
}
