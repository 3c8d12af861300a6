#nullable enable
using System;
using System.Security.Cryptography;

namespace Afterimage
{
    /// <summary>ChaCha20-Poly1305 under one key. It works in place.</summary>
    internal abstract class Aead : IDisposable
    {
        public const int KeyBytes = 32, NonceBytes = 12, TagBytes = 16;

        /// <summary>Returns the platform's, where there is one.</summary>
        public static Aead Create(byte[] key)
        {
#if NET8_0_OR_GREATER
            if (ChaCha20Poly1305.IsSupported) return new PlatformAead(key);
#endif
            return new ManagedAead(key);
        }

        public abstract void Seal(
            ReadOnlySpan<byte> nonce, Span<byte> text, Span<byte> tag, ReadOnlySpan<byte> associated);

        /// <summary>Reports whether the tag is right. If not, the text is of no use.</summary>
        public abstract bool Open(
            ReadOnlySpan<byte> nonce, Span<byte> text, ReadOnlySpan<byte> tag, ReadOnlySpan<byte> associated);

        public abstract void Dispose();
#if NET8_0_OR_GREATER
        private sealed class PlatformAead : Aead {
            private readonly ChaCha20Poly1305 cipher;

            public PlatformAead(byte[] key) => cipher = new ChaCha20Poly1305(key);

            public override void Seal(
                ReadOnlySpan<byte> nonce, Span<byte> text, Span<byte> tag, ReadOnlySpan<byte> associated) =>
                cipher.Encrypt(nonce, text, text, tag, associated);

            public override bool Open(
                ReadOnlySpan<byte> nonce, Span<byte> text, ReadOnlySpan<byte> tag, ReadOnlySpan<byte> associated) {
                try {
                    cipher.Decrypt(nonce, text, tag, text, associated);
                    return true;
                } catch (CryptographicException) {
                    return false;
                }
            }

            public override void Dispose() => cipher.Dispose();
        }
#endif
    }
}
