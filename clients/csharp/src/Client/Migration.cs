#nullable enable
using System.Collections.Generic;

namespace Afterimage
{
    /// <summary>
    /// Decides when a client changes servers. It holds a standby session with each region that may take the player
    /// over: the one ahead, and the present one if that seems to have failed. It moves to a standby that has loaded.
    /// </summary>
    internal sealed class Migration
    {
        public readonly List<Session> Standbys = new();

        /// <summary>The standby that is open to where the player is heading.</summary>
        public Session? Ahead;

        /// <summary>
        /// The crossing that the client has agreed to, or 0. The player may be on the next server already.
        /// </summary>
        public long Agreed;

        /// <summary>
        /// A region sends several packets a second. After this much silence, the client looks for it on other servers.
        /// </summary>
        private const double SilenceMs = 1000;

        /// <summary>How long a crossing waits for replies, which the next server could not give.</summary>
        private const double ReplyTimeoutMs = 1000;

        /// <summary>A standby whose connection has failed is replaced once it has been silent for this long.</summary>
        private const double RetryMs = 250;

        private readonly List<string> wanted = new();
        private readonly Messages messages;
        private double askedMs;

        public Migration(Messages messages) => this.messages = messages;

        /// <summary>Returns any move to make. It throws if the player is lost.</summary>
        public (Session Session, bool Interrupted)? Step(Session session, double elapsed, double renderTime)
        {
            if (session.Replica.Region is not RegionStatus region || session.Redial == null) return null;
            bool anyHasPlayer = false;
            session.CountSilence(elapsed);
            foreach (Session standby in Standbys)
            {
                standby.CountSilence(elapsed);
                anyHasPlayer |= standby.Replica.NewestFrame != 0;
            }
            if (session.Ended != null && session.SilentMs > session.GraceMs && !anyHasPlayer)
            {
                string why = session.Refusal == null ? "" : $": {session.Refusal.Message}";
                throw new AfterimageException(
                    $"{session.Ended.Message}, and no other server took over within {session.GraceMs} ms{why}",
                    session.Refusal ?? session.Ended);
            }
            bool failing = region.Stalled || session.SilentMs > SilenceMs || session.Redial.Broken != null;
            UpdateStandbys(session, region, failing);
            bool hasLeft = region.Left && !session.Replica.Messages.HoldsReliable;
            Ahead = null;
            foreach (Session standby in Standbys)
            {
                if (standby.Redial is not { Conn: not null, Broken: null }) continue;
                if (IsReady(standby, renderTime) && (hasLeft || failing || standby.Room == region.Room))
                {
                    return Move(session, standby, hasLeft);
                }
                if (standby.Room == region.Toward) Ahead ??= standby;
            }
            bool asked = Ahead != null && region.Crossing != 0;
            if (region.Crossing != Agreed) Agreed = 0;
            messages.Hold(session, asked || Agreed != 0 || failing);
            askedMs = asked ? askedMs + elapsed : 0;
            if (asked && Agreed == 0) Agree(session, region.Crossing);
            return null;
        }

        /// <summary>
        /// Reports whether a standby has all that the render time needs. One whose ticks are far ahead is not waited
        /// for.
        /// </summary>
        private static bool IsReady(Session standby, double renderTime)
        {
            var (replica, cadence) = (standby.Replica, standby.Context.Cadence);
            double ahead = cadence.Tick(replica.LoadedFrame) - renderTime;
            return replica.Region != null && replica.LoadedFrame != 0
                && (ahead <= 0 || ahead > cadence.Ticks(SilenceMs));
        }

        private (Session, bool) Move(Session session, Session next, bool hasLeft)
        {
            session.Close();
            foreach (Session other in Standbys)
            {
                if (other != next) other.Close();
            }
            Standbys.Clear();
            bool interrupted = !hasLeft || !next.Replica.Region!.Seamless;
            (Ahead, Agreed, next.Active, next.Redial!.Resumes) = (null, 0, next, true);
            return (next, interrupted);
        }

        /// <summary>Closes the standbys that are dead or unwanted, and opens those that are missing.</summary>
        private void UpdateStandbys(Session session, RegionStatus region, bool failing)
        {
            wanted.Clear();
            if (region.Toward.Length > 0) wanted.Add(region.Toward);
            if (failing && region.Room.Length > 0 && region.Room != region.Toward) wanted.Add(region.Room);
            for (int i = 0; i < Standbys.Count; i++)
            {
                Session standby = Standbys[i];
                bool hasPlayer = standby.Replica.NewestFrame > 0, broken = standby.Redial!.Broken != null;
                standby.Replica.DrawnFrame =
                    standby.Context.Cadence.Frame(session.Context.Cadence.Tick(session.Replica.DrawnFrame));
                // A server sends nothing until it has the player, so silence counts only once it should.
                if (!broken && !(standby.Redial.Conn != null && (hasPlayer || region.Left || failing)))
                {
                    standby.SilentMs = 0;
                }
                bool alive = standby.SilentMs <= (broken ? RetryMs : 2 * SilenceMs);
                if (alive && (wanted.Remove(standby.Room!) || hasPlayer)) continue;
                standby.Close();
                Standbys.RemoveAt(i--);
            }
            // Server 0 is the failing one.
            foreach (string room in wanted)
            {
                Standbys.Add(new Session(session.Context, null, room, failing ? 1 : 0) { Active = session });
            }
        }

        /// <summary>
        /// Agrees to a crossing, once the server has all the client's messages and has answered its requests.
        /// </summary>
        private void Agree(Session session, long crossing)
        {
            if (session.Sender.QueuedBytes > 0 || (messages.Requests.AwaitsReply && askedMs <= ReplyTimeoutMs)) return;
            Agreed = crossing;
            session.Sender.Out[^1].Push(new Writer().Varint(crossing).Finish());
        }
    }
}
