#nullable enable
using System;

namespace Afterimage
{
    /// <summary>
    /// Carries datagrams of up to 1,200 bytes between a client and its server. They may be lost, repeated or reordered,
    /// but not damaged, and none may arrive after a thousand later ones. A client calls it only on the game's thread.
    /// Dispose ends it, after what was sent.
    /// </summary>
    public interface IConnection : IDisposable
    {
        /// <summary>Names what is in use, such as "udp" or "websocket".</summary>
        string Transport { get; }

        /// <summary>
        /// Why the connection has ended, once all that arrived before that has been received. Until then it is null.
        /// </summary>
        Exception? Failure { get; }

        /// <summary>Returns at once, and may drop the payload.</summary>
        void Send(ReadOnlySpan<byte> payload);

        /// <summary>
        /// Takes the oldest payload that waits, which is valid until the next call, and tells how long ago it arrived.
        /// It returns false at once if there is none.
        /// </summary>
        bool TryReceive(out ReadOnlySpan<byte> payload, out TimeSpan waited);
    }
}
