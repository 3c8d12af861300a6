#nullable enable
using System;
using System.Linq;
using System.Runtime.CompilerServices;

namespace Afterimage
{
    /// <summary>
    /// The distributions of residuals. Each is a bell with heavy tails; a spike adds a good chance of exactly zero.
    /// They use only operations that IEEE 754 defines exactly, so that every platform agrees.
    /// </summary>
    internal static class Residual
    {
        public const int NarrowestOctave = -4, WidestOctave = 28;

        /// <summary>
        /// Widths go four to the octave. Above this they repeat, with one more plain bit for each octave.
        /// </summary>
        private const int DropFromWidth = 20;

        /// <summary>How many places within one step a bell's centre can have.</summary>
        private const int Offsets = 8;

        /// <summary>The table after the bells. Spikes go one to the octave.</summary>
        private const int FirstSpike = (DropFromWidth + 4) * Offsets;

        private const float Farthest = 1 << 27;

        /// <summary>Folded residuals below 2^NearBits have a symbol each; larger ones have one to the octave.</summary>
        private const int NearBits = 5, NearSymbols = 1 << NearBits, Symbols = NearSymbols + 32 - NearBits;

        /// <summary>A chance of 0.3, against a bell's weight of 1.</summary>
        private const double SpikeWeight = 3.0 / 7;

        private static readonly ushort[][] Tables = Enumerable.Range(0, FirstSpike).Select(BellTable)
            .Concat(Enumerable.Range(0, WidestOctave - NarrowestOctave + 1).Select(SpikeTable)).ToArray();

        /// <summary>Reads a number that is about a width away from a guess.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public static int ReadBell(SymbolDecoder symbols, int width, float guess)
        {
            float near = guess < -Farthest ? -Farthest : guess > Farthest ? Farthest : guess;
            int eighths = (int)Math.Floor(near * Offsets) + Offsets / 2;
            int bits = Math.Max(width - DropFromWidth, 0) >> 2;
            int table = (width - 4 * bits) * Offsets + (eighths & (Offsets - 1));
            return (eighths >> 3) + Read(symbols, table, bits) - ((1 << bits) >> 1);
        }

        /// <summary>Reads a number that is often zero, and otherwise of about a width.</summary>
        public static int ReadSpike(SymbolDecoder symbols, int width) => Read(symbols, FirstSpike + (width >> 2), 0);

        /// <summary>Reads a number of which nothing is known but that it has so many bits.</summary>
        public static int ReadPlain(SymbolDecoder symbols, int bits) => Read(symbols, Offsets / 2, bits);

        private static int Read(SymbolDecoder symbols, int table, int bits)
        {
            // A few plain bits share the symbol's step. More go after it.
            int joint = bits > SymbolDecoder.DigitBits ? 0 : bits;
            int symbol = symbols.SymbolAndDigit(Tables[table], joint, out uint digit);
            int extra = symbol - NearSymbols + NearBits;
            uint folded = symbol < NearSymbols ? (uint)symbol : (1u << extra) | symbols.Bits(extra);
            return (int)(Util.Unzig(folded) << bits) | (int)(joint == bits ? digit : symbols.Bits(bits));
        }

        private static double[] BellWeights(double centre, double spread, double tailScale)
        {
            // Student's t with four degrees of freedom, less one half.
            double Below(double x)
            {
                double t = (x - centre) / spread;
                double u = t / Math.Sqrt(4 + t * t);
                return u * (3 - u * u) / 4;
            }
            double Between(double from, double to)
            {
                double far = Math.Max(to, -from) / tailScale;
                return Below(to) - Below(from) + (to - from) / tailScale / (far + 0.5) / (far + 64) / 10;
            }
            double Weight(int s)
            {
                if (s < NearSymbols) return Between(Util.Unzig(s) - 0.5, Util.Unzig(s) + 0.5);
                double least = 1L << (s - NearSymbols + NearBits - 1);
                return Between(least - 0.5, 2 * least - 0.5) + Between(-2 * least - 0.5, -least - 0.5);
            }
            return Enumerable.Range(0, Symbols).Select(Weight).ToArray();
        }

        private static double SpreadAt(int octave) => (double)(1L << octave) / (1 << -NarrowestOctave);

        private static ushort[] BellTable(int index)
        {
            int width = index / Offsets;
            double centre = (2.0 * (index % Offsets) + 1 - Offsets) / (2 * Offsets);
            return SymbolDecoder.BoundsOf(BellWeights(centre, (9 + 2 * (width % 4)) / 8.0 * SpreadAt(width >> 2), 1));
        }

        private static ushort[] SpikeTable(int octave)
        {
            double spread = 1.5 * SpreadAt(octave);
            double[] weights = BellWeights(0, spread, spread / 3);
            weights[0] += SpikeWeight;
            return SymbolDecoder.BoundsOf(weights);
        }
    }
}
