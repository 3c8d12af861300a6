#nullable enable
using System;

namespace Afterimage
{
    /// <summary>Describes a client's connection.</summary>
    public readonly struct ClientStats
    {
        internal ClientStats(ClientCore core)
        {
            var (session, predictor, traffic) = (core.Session, core.InputLoop.Predictor, core.Context.Traffic);
            RoundTrip = Util.Duration(session.Replica.Status.RoundTrip);
            Delay = Util.Duration((core.Present - core.Interpolator.Time) / session.Sync.Ticks(1));
            Loss = session.Replica.Packets.Loss;
            (BytesReceived, BytesSent) = (traffic.BytesReceived, traffic.BytesSent);
            (MessagesDropped, UpdatesDeferred) = (traffic.MessagesDropped, core.InputLoop.Delegation.Deferred);
            (Corrections, CorrectedDistance, Misprediction) =
                (predictor.Corrections, predictor.CorrectedDistance, predictor.Misprediction);
        }

        /// <summary>To the server and back, or zero until that is known.</summary>
        public TimeSpan RoundTrip { get; }

        /// <summary>How far behind the server's present the world is drawn.</summary>
        public TimeSpan Delay { get; }

        /// <summary>The recent share of packets lost on the way from the server.</summary>
        public double Loss { get; }

        /// <summary>Payload bytes from the server, since joining.</summary>
        public long BytesReceived { get; }

        /// <summary>Payload bytes to the server, since joining.</summary>
        public long BytesSent { get; }

        /// <summary>
        /// How many unreliable messages the link had no room for, and held ones that the next server could not take.
        /// </summary>
        public long MessagesDropped { get; }

        /// <summary>In how many ticks a delegated entity had to wait its turn, as too many had changed.</summary>
        public long UpdatesDeferred { get; }

        /// <summary>How many predictions were wrong.</summary>
        public long Corrections { get; }

        /// <summary>How far the corrections moved the present, in all.</summary>
        public double CorrectedDistance { get; }

        /// <summary>The cause of the last correction.</summary>
        public Misprediction? Misprediction { get; }
    }
}
