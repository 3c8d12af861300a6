#nullable enable
using System;
using System.Collections.Generic;
using System.Net.Http;

namespace Afterimage
{
    /// <summary>How to reach a server, and how to tune a client. The defaults suit most games.</summary>
    public sealed class ClientOptions
    {
        /// <summary>Go with each join request, and carry what the server's Authenticate reads.</summary>
        public IDictionary<string, string> Headers { get; private set; } =
            new Dictionary<string, string>(StringComparer.OrdinalIgnoreCase);

        /// <summary>
        /// Which transports to try. With both, UDP has a second to answer before WebSocket is tried too.
        /// </summary>
        public Transports Transports { get; set; } = Transports.Udp | Transports.WebSocket;

        /// <summary>Refuses a server whose schema differs at all from the game's.</summary>
        public bool ExactSchema { get; set; }

        /// <summary>
        /// Sends the join requests, as through a proxy. It must not follow redirects, and the client does not dispose
        /// it.
        /// </summary>
        public HttpClient? HttpClient { get; set; }

        /// <summary>
        /// Returns the connection to use in place of each one that is opened, as for a simulated link.
        /// </summary>
        public Func<IConnection, IConnection>? Wrap { get; set; }

        /// <summary>Fixes how far behind the server's present the world is drawn. Zero, the default, adapts.</summary>
        public TimeSpan Delay { get; set; }

        /// <summary>Draws the world at the server's present, by extrapolating, in place of any delay.</summary>
        public bool Present { get; set; }

        /// <summary>
        /// How long the picture runs on once the link has gone silent, easing to a stop. The default is 250 ms.
        /// </summary>
        public TimeSpan MaxExtrapolation { get; set; } = TimeSpan.FromMilliseconds(250);

        /// <summary>Batches inputs into this many packets a second. Zero, the default, is one a tick.</summary>
        public int InputRate { get; set; }

        /// <summary>Bounds the ticks that prediction runs again after a correction. The default is 128.</summary>
        public int MaxReplay { get; set; } = 128;

        /// <summary>The correction from which a predicted entity jumps, and does not glide. The default is 3.</summary>
        public float SnapDistance { get; set; } = 3;

        /// <summary>Bounds the messages that wait to be sent. The default is 16 MiB.</summary>
        public long MaxQueuedBytes { get; set; } = 16 << 20;

        /// <summary>
        /// Bounds the memory that the server's entities and their recent states may take. The default is 1 GiB.
        /// </summary>
        public long MaxStateBytes { get; set; } = 1 << 30;

        /// <summary>
        /// How much of the past the client keeps for a playback, up to 894 ticks. The default is none.
        /// </summary>
        public TimeSpan PlaybackWindow { get; set; }

        /// <summary>Returns a copy that the game cannot change, or throws for a value that makes no sense.</summary>
        internal ClientOptions Checked()
        {
            static void Demand(bool condition, string name, string rule)
            {
                if (!condition) throw new ArgumentOutOfRangeException(name, $"{name} must {rule}");
            }
            Demand((Transports & (Transports.Udp | Transports.WebSocket)) != 0, nameof(Transports), "name a transport");
            Demand(Delay >= TimeSpan.Zero, nameof(Delay), "not be negative");
            Demand(MaxExtrapolation >= TimeSpan.Zero, nameof(MaxExtrapolation), "not be negative");
            Demand(PlaybackWindow >= TimeSpan.Zero, nameof(PlaybackWindow), "not be negative");
            Demand(InputRate >= 0, nameof(InputRate), "not be negative");
            Demand(SnapDistance >= 0, nameof(SnapDistance), "not be negative");
            Demand(MaxReplay is > 0 and <= ushort.MaxValue, nameof(MaxReplay), "be from 1 to 65535");
            Demand(MaxQueuedBytes > 0, nameof(MaxQueuedBytes), "be above 0");
            Demand(MaxStateBytes > 0, nameof(MaxStateBytes), "be above 0");
            var copy = (ClientOptions)MemberwiseClone();
            copy.Headers = new Dictionary<string, string>(Headers);
            return copy;
        }

        internal void CheckPlaybackWindow(int tickRate)
        {
            int longest = 100 * (10 * (Appearance.MaxKeptFrames - 2) / tickRate);
            if (PlaybackWindow.TotalMilliseconds <= longest) return;
            throw new ArgumentException(
                $"PlaybackWindow is {PlaybackWindow.TotalMilliseconds} ms; at this tick rate, choose up to {longest}");
        }
    }
}
