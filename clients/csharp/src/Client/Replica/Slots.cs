#nullable enable
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Runtime.CompilerServices;

namespace Afterimage
{
    /// <summary>
    /// The appearances in each slot: the latest, and behind it those that a late packet or the screen may still need.
    /// </summary>
    internal sealed class Slots
    {
        /// <summary>The longest gap between updates that counts as a period.</summary>
        private const int MaxPeriod = 31;

        private readonly List<Appearance?> latest = new();
        private readonly long maxBytes;
        private long bytes;

        public Slots(long maxBytes) => this.maxBytes = maxBytes;

        public int Length => latest.Count;

        /// <summary>Whether the appearances take only a small share of the memory that they may.</summary>
        public bool IsAmple => bytes < Math.Min(maxBytes / 16, 64 << 20);

        /// <summary>
        /// Makes the server's guess at whether an appearance has a delta in a packet, given the index of its newest
        /// known sample.
        /// </summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public static bool IsExpected(Appearance entity, int first, Packet packet, bool byPeriod)
        {
            long newest = entity.Samples[first].Frame;
            if (!byPeriod) return newest >= packet.BasisFrame;
            int second = entity.KnownBefore(first, packet.Known);
            if (second < 0) return false;
            long gap = newest - entity.Samples[second].Frame;
            if (gap > MaxPeriod || packet.BasisFrame - newest >= gap) return false;
            if (gap == 1) return true;
            int third = entity.KnownBefore(second, packet.Known);
            return third >= 0 && entity.Samples[second].Frame - entity.Samples[third].Frame == gap
                && (packet.Frame - newest) % gap == 0;
        }

        /// <summary>Fetches what decoding the slots after one will need.</summary>
        [Conditional(Prefetch.Available)]
        public void FetchAhead(int slot)
        {
            // A basis, and the samples of a usual round trip.
            const int Samples = EntityType.MaxBasis + 4;
            if (slot + 2 * Prefetch.Ahead >= latest.Count) return;
            Prefetch.Bytes(latest[slot + 2 * Prefetch.Ahead], Appearance.OwnBytes);
            if (latest[slot + Prefetch.Ahead] is not Appearance next) return;
            next.Fetch(Samples);
            Prefetch.Bytes(next.Rendered, RenderedEntity.OwnBytes);
        }

        /// <summary>Those that have a sample and are still held.</summary>
        public List<Appearance> All()
        {
            var all = new List<Appearance>();
            foreach (Appearance? first in latest)
            {
                for (var each = first; each != null; each = each.Earlier)
                {
                    if (each.Count > 0) all.Add(each);
                }
            }
            return all;
        }

        /// <summary>Returns the appearance in view that has an identity.</summary>
        public Appearance? WithIdentity(long identity)
        {
            foreach (Appearance? each in latest)
            {
                if (each?.Identity == identity && each.Left == 0) return each;
            }
            return null;
        }

        /// <summary>Takes copies of another's appearances, for drawing from a frame on.</summary>
        public void CopyFrom(Slots other, long frame)
        {
            latest.AddRange(new Appearance?[other.Length]);
            foreach (Appearance each in Enumerable.Reverse(other.All()))
            {
                if (each.Left == 0 || each.Left > frame) latest[each.Slot] = each.CopySince(frame, latest[each.Slot]);
            }
        }

        /// <summary>Returns the appearance that had a slot in a frame, as far as is known.</summary>
        public Appearance? Find(int slot, long frame)
        {
            Appearance? found = slot < latest.Count ? latest[slot] : null;
            while (found?.Born > frame) found = found.Earlier;
            return found;
        }

        public Appearance? Exact(NetID netID) =>
            Find(netID.Slot, netID.Born) is { } found && found.Born == netID.Born ? found : null;

        /// <summary>
        /// Returns the appearance that the server took the client to have as of an arrival, and the index of its newest
        /// sample then.
        /// </summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public Appearance? Known(int slot, long arrival, out int index)
        {
            index = -1;
            for (var each = slot < latest.Count ? latest[slot] : null; each != null; each = each.Earlier)
            {
                if (each.Left != 0 && each.LeftArrival <= arrival) break;
                index = each.KnownBefore(each.Count, arrival);
                if (index >= 0) return each;
            }
            return null;
        }

        /// <summary>
        /// Finds or begins an appearance. It returns null for one that is long over. Those that left after keptFrame
        /// stay.
        /// </summary>
        public Appearance? FindOrAdd(int slot, long born, long horizon, long keptFrame)
        {
            while (latest.Count <= slot) latest.Add(null);
            Appearance? last = latest[slot];
            if (born <= last?.Born) return Exact(new NetID(slot, born));
            if (last?.Left == 0) throw ProtocolException.Malformed("a slot was given out twice");
            var fresh = new Appearance(slot, born, last);
            latest[slot] = fresh;
            int depth = 0;
            for (Appearance at = fresh; at.Earlier is Appearance old;)
            {
                if ((old.LeftArrival <= horizon && old.Rendered == null && old.Left <= keptFrame)
                    || depth == Receiver.Window)
                {
                    at.Earlier = old.Earlier; // which may still be on screen
                    old.Earlier = null;
                    bytes -= old.CountedBytes;
                }
                else
                {
                    at = old;
                    depth++;
                }
            }
            Recount(fresh);
            return fresh;
        }

        /// <summary>
        /// Counts an appearance's memory again. A few bytes on the wire can stand for megabytes of zeros.
        /// </summary>
        public void Recount(Appearance entity)
        {
            bytes -= entity.CountedBytes;
            bytes += entity.CountedBytes = entity.Bytes();
            if (bytes > maxBytes)
            {
                throw new ProtocolException($"the server's entities take over {maxBytes} bytes; see MaxStateBytes");
            }
        }
    }
}
