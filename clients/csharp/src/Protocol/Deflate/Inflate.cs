#nullable enable
using System;
using System.IO;
using System.IO.Compression;

namespace Afterimage
{
    internal static class Deflate
    {
        /// <summary>Inflates raw deflate (RFC 1951), and throws as soon as the result passes the limit.</summary>
        public static byte[] Inflate(byte[] data, int limit)
        {
            using var stream = new DeflateStream(new MemoryStream(data), CompressionMode.Decompress);
            var result = new Writer();
            byte[] chunk = new byte[4096];
            try
            {
                for (int count; result.Length <= limit && (count = stream.Read(chunk, 0, chunk.Length)) > 0;)
                {
                    result.Raw(chunk.AsSpan(0, count));
                }
            }
            catch (Exception e) when (e is InvalidDataException or IOException)
            {
                throw ProtocolException.Malformed("compressed data is damaged");
            }
            if (result.Length > limit)
            {
                throw ProtocolException.Malformed($"compressed data inflates past the limit of {limit} bytes");
            }
            return result.Finish();
        }
    }
}
