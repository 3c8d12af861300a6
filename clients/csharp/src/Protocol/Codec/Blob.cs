#nullable enable

namespace Afterimage
{
    internal static class BlobReader
    {
        /// <summary>Reads bytes that were coded as a patch to a base.</summary>
        public static byte[] Read(SymbolDecoder symbols, byte[] baseline, int maxBytes)
        {
            int maxPatch = 2 * maxBytes + 16;
            bool deflated = symbols.Flag(4096);
            // The stated length is not trusted with an allocation: the packet runs out first.
            var patch = new Writer();
            for (long left = symbols.Natural(maxPatch); left > 0; left--) patch.Bits(symbols.Bits(8), 8);
            return Patch.Apply(baseline, deflated ? Deflate.Inflate(patch.Finish(), maxPatch) : patch.Span, maxBytes);
        }
    }
}
