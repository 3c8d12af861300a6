// Forecasts the axes of one motion from their past, side by side in a Vector4. All of it is float32, and the order of
// the operations is part of the wire format. A Vector4 rounds each of its results, and F does that for a single number.

#nullable enable
using System;
using System.Numerics;
using System.Runtime.CompilerServices;
#if NET8_0_OR_GREATER
using System.Runtime.Intrinsics;
#endif
using static Afterimage.Util;

namespace Afterimage
{
    internal sealed class Forecast
    {
        public const int MaxAxes = 4;

        /// <summary>
        /// By axis: how far it will have moved, by about how much that will be off, and its newest velocity.
        /// </summary>
        public readonly float[] Guess = new float[MaxAxes], Spread = new float[MaxAxes], Velocity = new float[MaxAxes];

        /// <summary>Has a bit for each axis that has not moved.</summary>
        public int Still;

        private const float NoiseAbove = 32;

        /// <summary>By class. Each column is the weight of the same name in docs/protocol.md.</summary>
        private static readonly Weights[] ByClass = {
            // floor, still, base, linear, squared, rough, latest, bend, pooled bend, pooled speed, line, curve
            new(2000, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0),
            new(30, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0),
            new(6, 0.16f, 0.064f, 0.026f, 0, 0, 0, 0, 0, 0.01f, 0, 0),
            new(4.6f, 0.06f, 0.4f, 0.24f, 0, 0.48f, 0.55f, 0, 0, 0.004f, 0, 0),
            new(4.3f, 0.6f, 0.24f, 0.017f, 0.19f, 0, 0, 0, 0, 0.09f, 0, 0),
            new(0.44f, 0.29f, 0.05f, 0.8f, 0.28f, 1.28f, 0.41f, 0.027f, 0.06f, 0, 0.59f, 0.018f),
            new(0.24f, 0.15f, 0.075f, 0.1f, 0.22f, 0.36f, 0.92f, 0.056f, 0.025f, 0.006f, 1, 0.004f),
            new(0.11f, 0.016f, 0.23f, 0.26f, 0.28f, 0.67f, 0.15f, 0.06f, 0.127f, 0, 1, 0.05f),
        };

        /// <summary>Turns a step into a velocity. The unit of time is the gap between the newest two samples.</summary>
        private readonly float[] perGap = new float[EntityType.MaxBasis];

        private readonly Vector4[] v = new Vector4[EntityType.MaxBasis];
        private readonly float[] roughs = new float[MaxAxes], bends = new float[MaxAxes];

        /// <summary>The record is lead ahead, over which a steady acceleration adds up to accelerated.</summary>
        private float lead, accelerated, growth;

        /// <summary>Shifts out spare bits, so that the differences of an angle wrap.</summary>
        public static int Wrap(int lane, int spare) => (lane << spare) >> spare;

        /// <summary>Takes what the gaps of a basis say, once for a record.</summary>
        public void SetTiming(Basis basis)
        {
            Weights w = ByClass[(int)basis.Class];
            int[] gaps = basis.Gaps;
            float unit = basis.Count > 1 ? (float)gaps[1] : 1;
            for (int i = 1; i < basis.Count; i++) perGap[i] = gaps[i] == gaps[1] ? 1 : F(unit / (float)gaps[i]);
            lead = F((float)gaps[0] / unit);
            if (lead > 64) lead = 64;
            accelerated = F(F(lead * F(lead + 1)) * 0.5f);
            growth = F(F(w.Base + F(w.Linear * lead)) + F(w.Squared * accelerated));
        }

        /// <summary>Forecasts a count of axes, which start at a lane and lie a stride apart.</summary>
        public void Run(Basis basis, int lane, int count, int stride, int spare)
        {
            Weights w = ByClass[(int)basis.Class];
            ReadVelocities(basis, lane, count, stride, spare);
            Vector4 v7 = v[7], v6 = v[6], v5 = v[5], v4 = v[4], v3 = v[3], v2 = v[2], v1 = v[1];
            Vector4 latest = Vector4.Abs(v1 - v2);
            Vector4 rough = latest * 0.3f + Vector4.Abs(v2 - v3) * 0.23f + Vector4.Abs(v3 - v4) * 0.17f
                + Vector4.Abs(v4 - v5) * 0.13f + Vector4.Abs(v5 - v6) * 0.095f + Vector4.Abs(v6 - v7) * 0.075f;
            Vector4 middle = v2 - v5 + (v3 - v6), curve = middle + (v1 - v4);
            Vector4 bend = (Vector4.Abs(curve) + Vector4.Abs(middle + (v4 - v7))) * 0.5f;
            Vector4 slope = ((v1 + v7) * 7 + (v2 + v6) * 12 + (v3 + v5) * 15 + v4 * 16) * (1f / 84);
            Vector4 mean = (v1 * 7 + v2 * 6 + v3 * 5 + v4 * 4 + v5 * 3 + v6 * 2 + v7) * -0.125f;
            v1.CopyTo(Velocity);
            rough.CopyTo(roughs);
            bend.CopyTo(bends);
            var (r, b, speed) = Pool(count, basis.Count);
            if (basis.Class == BasisClass.Full && r > NoiseAbove && F(r * 1.6f) > b && r > F(speed * 0.8f))
            {
                // The past says nothing of the future but its range.
                mean.CopyTo(Guess);
                ((rough + new Vector4(r)) * 0.24f).CopyTo(Spread);
            }
            else
            {
                float smoothness = F(F(b + 0.51f) / F(r + 0.51f));
                float line = F(Share(F(F(2.75f - smoothness) * 0.53f)) * w.Line);
                float arc = F(Share(F(F(smoothness - 0.42f) * 0.74f)) * w.Curve);
                float pooled =
                    F(F(F(w.PooledBend * b) + F(w.PooledSpeed * speed)) + F(3.65f / F(F(speed * speed) + 9.7f)));
                ((mean + slope * 3.5f) * line + (v1 + (slope - v1) * line) * lead + curve * arc * accelerated)
                    .CopyTo(Guess);
                // A straight line has some roughness too, from rounding.
                Vector4 unrest = Vector4.Max(rough * w.Rough + latest * w.Latest - new Vector4(0.83f), Vector4.Zero);
                (new Vector4(w.Floor) + (unrest + bend * w.Bend + new Vector4(pooled)) * growth).CopyTo(Spread);
            }
            for (int n = 0; Still >> n != 0; n++)
            {
                if ((Still >> n & 1) != 0) (Guess[n], Spread[n]) = (0, w.Still);
            }
        }

        private static float Share(float x) => x < 0 ? 0 : x > 1 ? 1 : x;

        /// <summary>
        /// Returns how far each axis moved from one row to another. Those past the count mean nothing.
        /// </summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        private static Vector4 Steps(int[] lanes, int newer, int older, int count, int stride, int spare)
        {
#if NET8_0_OR_GREATER
            if (stride == 1) {
                var steps = Vector128.Create<int>(lanes.AsSpan(newer, 4))
                    - Vector128.Create<int>(lanes.AsSpan(older, 4));
                return Vector128.ConvertToSingle((steps << spare) >> spare).AsVector4();
            }
#endif
            return new Vector4(
                Wrap(lanes[newer] - lanes[older], spare),
                count > 1 ? lanes[newer + stride] - lanes[older + stride] : 0,
                count > 2 ? lanes[newer + 2 * stride] - lanes[older + 2 * stride] : 0,
                count > 3 ? lanes[newer + 3 * stride] - lanes[older + 3 * stride] : 0);
        }

        private void ReadVelocities(Basis basis, int lane, int count, int stride, int spare)
        {
            int[] lanes = basis.Lanes, at = basis.At;
            Vector4 velocity = Vector4.Zero;
            for (int i = 1; i < EntityType.MaxBasis; i++)
            {
                if (i < basis.Count)
                {
                    velocity = Steps(lanes, at[i - 1] + lane, at[i] + lane, count, stride, spare) * perGap[i];
                }
                v[i] = velocity;
            }
        }

        /// <summary>Finds the axes that are still, and returns the means that the others share.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        private (float Rough, float Bend, float Speed) Pool(int count, int samples)
        {
            float rough = 0, bend = 0, speed = 0;
            int moving = 0;
            Still = 0;
            for (int n = 0; n < count; n++)
            {
                rough = F(rough + roughs[n]);
                bend = F(bend + bends[n]);
                speed = F(speed + Math.Abs(Velocity[n]));
                if (roughs[n] == 0 && Velocity[n] == 0 && samples > 1) Still |= 1 << n;
                else moving++;
            }
            return moving > 1 ? (F(rough / moving), F(bend / moving), F(speed / moving)) : (rough, bend, speed);
        }

        private sealed class Weights
        {
            public readonly float Floor, Still, Base, Linear, Squared, Rough, Latest, Bend, PooledBend, PooledSpeed,
                Line, Curve;

            public Weights(params float[] w)
            {
                (Floor, Still, Base, Linear, Squared, Rough) = (w[0], w[1], w[2], w[3], w[4], w[5]);
                (Latest, Bend, PooledBend, PooledSpeed, Line, Curve) = (w[6], w[7], w[8], w[9], w[10], w[11]);
            }
        }
    }
}
