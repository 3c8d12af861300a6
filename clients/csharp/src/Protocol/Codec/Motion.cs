// Most of a packet is motion, so each axis is coded as its residual from a forecast. Both ends must forecast alike to
// the bit, from the same acknowledged samples. Start at MotionReader, then read Basis.cs and Forecast.cs.

#nullable enable
using System;
using static Afterimage.Util;

namespace Afterimage
{
    internal sealed class MotionReader
    {
        private const float Inertia = 2.25f;
        private const float Narrowest = 1f / (1 << -Residual.NarrowestOctave);
        private const float Widest = 1 << Residual.WidestOctave;
        private const float SpikeAbove = 4.4f;
        private readonly Forecast forecast = new();

        /// <summary>
        /// Reads the low lanes of exact float64s, which are noise if they change at all. The row holds those of the
        /// base.
        /// </summary>
        public static void ReadLowHalves(SymbolDecoder symbols, Layout layout, int[] row, Basis basis)
        {
            foreach (Motion motion in layout.Motions)
            {
                if (!motion.Floats.HasLowHalves) continue;
                for (int high = motion.Lane; high < motion.Lane + 2 * motion.Floats.Dims; high += 2)
                {
                    if (symbols.Flag(row[high] == basis.Lanes[basis.At[0] + high] ? 819 : 28672))
                    {
                        row[high + 1] = (int)symbols.Bits(32);
                    }
                }
            }
        }

        public void Read(SymbolDecoder symbols, Layout layout, int[] row, Basis basis)
        {
            forecast.SetTiming(basis);
            // How much worse than expected the axes of this record have been, which widens the next axis's spread.
            float missed = 0, expected = 0;
            foreach (Motion motion in layout.Motions)
            {
                FloatCodec codec = motion.Floats;
                int first = codec.IsFolded ? motion.Lane + 1 : motion.Lane;
                int count = codec.IsFolded ? 3 : codec.Dims;
                int stride = codec.HasLowHalves ? 2 : 1;
                Lane bounds = layout.Lanes[first];
                int spare = codec.IsAngle && !codec.IsExact ? 32 - bounds.Bits : 0;
                forecast.Run(basis, first, count, stride, spare);
                for (int n = 0, at = first; n < count; n++, at += stride)
                {
                    int from = basis.Lanes[basis.At[0] + at];
                    float guess = forecast.Guess[n], spread = forecast.Spread[n];
                    float widened = F(F(spread * F(Inertia + missed)) / F(Inertia + expected));
                    widened = widened < Narrowest ? Narrowest : widened > Widest ? Widest : widened;
                    int lane;
                    if (widened > (float)(bounds.Span / 5))
                    {
                        lane = bounds.Min + Residual.ReadPlain(symbols, bounds.Bits);
                    }
                    else if (forecast.Velocity[n] == 0 && widened > SpikeAbove)
                    {
                        // An axis that has just stopped often stays still, and a wide bell would make zero dear.
                        lane = Forecast.Wrap(from + Residual.ReadSpike(symbols, WidthOf(widened)), spare);
                    }
                    else
                    {
                        lane = Forecast.Wrap(from + Residual.ReadBell(symbols, WidthOf(widened), guess), spare);
                    }
                    row[at] = bounds.Check(lane);
                    if ((forecast.Still >> n & 1) != 0) continue;
                    float miss = F(Math.Abs(F((float)Forecast.Wrap(lane - from, spare) - guess)) / spread);
                    missed = F(missed + (miss < 100 ? miss : 100));
                    expected = F(expected + 1);
                }
                // A motion says little about the next.
                missed = F(missed * 0.135f);
                expected = F(expected * 0.135f);
            }
        }

        /// <summary>Counts quarter octaves, which a float's top bits do.</summary>
        private static int WidthOf(float spread) =>
            (BitConverter.SingleToInt32Bits(spread) >> 21) - 4 * (127 + Residual.NarrowestOctave);
    }
}
