// The client's copy of what it may see, decoded from the server's packets. It keeps every sample that the server may
// still build on, or the screen still needs. Start at Replica.Receive, then read Record.cs and Appearance.cs.

#nullable enable
using System;
using System.Collections.Generic;

namespace Afterimage
{
    /// <summary>Hears of each sample and departure as it is decoded.</summary>
    internal interface IListener
    {
        void Sampled(Appearance source, long frame);

        void Departed(Appearance source);
    }

    internal sealed class Replica
    {
        public readonly EntityType[] Types;
        public readonly Cadence Cadence;
        public readonly PacketReader Packets;
        public readonly Slots Slots;
        public readonly Gaps Gaps;
        public readonly ReceiveQueue Messages = new();

        /// <summary>
        /// The appearances that have had a delegated sample. Whoever follows them removes those that are over.
        /// </summary>
        public readonly List<Appearance> Delegated = new();

        public readonly InStream[] In;
        public readonly SlotOrder Order = new();

        /// <summary>
        /// Each says that an entity had last changed in one frame, as of another. They are for the caller to take.
        /// </summary>
        public readonly List<(Appearance Source, long Changed, long Frame)> Receipts = new();

        /// <summary>The latest status, if the server holds a region.</summary>
        public RegionStatus? Region;

        public IListener? Listener;

        /// <summary>The frame on screen. The samples around it are kept, and those of KeptFrames before it.</summary>
        public long DrawnFrame, KeptFrames;

        /// <summary>That of the first packet to arrive.</summary>
        public long FirstFrame;

        /// <summary>The latest frame of which a packet has arrived, and its status.</summary>
        public long NewestFrame;

        public Status Status;

        /// <summary>The first frame that is known to be loaded, or 0.</summary>
        public long LoadedFrame;

        /// <summary>The newest frame of which every record of a predicted entity has arrived.</summary>
        public long CompleteFrame;

        /// <summary>The latest frame that told of a tick which ran without its input.</summary>
        public long GuessedFrame;

        /// <summary>Bounds those that wait. One that is dropped is asked for again.</summary>
        private const int MaxReceipts = 1 << 14;

        private readonly (long Frame, int Got, int Wanted)[] predictedCounts = new (long, int, int)[256];

        private readonly List<(int Slot, Op Op)> exceptions = new(Wire.MaxDatagram);

        private readonly List<Appearance> arrived = new();
        private readonly Packet packet = new();
        private readonly SymbolDecoder symbols;
        private readonly RecordReader records;
        private readonly Welcome welcome;

        public Replica(Welcome welcome, EntityType[] types, Cadence cadence, long maxBytes)
        {
            (this.welcome, Types, Cadence) = (welcome, types, cadence);
            (Slots, Gaps, Packets) = (new Slots(maxBytes), new Gaps(cadence), new PacketReader(cadence));
            symbols = new SymbolDecoder(packet.From);
            records = new RecordReader(types, cadence, welcome.Region);
            In = Array.ConvertAll(Wire.StreamLimits(welcome, types), limit => new InStream(limit));
        }

        /// <summary>
        /// Turns any server's appearance of an entity into this server's NetID. It returns null if that is not known
        /// yet.
        /// </summary>
        public NetID? Translate(Appearance? source)
        {
            if (source == null) return default(NetID);
            if (source.Identity < 0 || Slots.Exact(source.NetID) == source) return source.NetID;
            return Slots.WithIdentity(source.Identity)?.NetID ?? (LoadedFrame != 0 ? default(NetID) : null);
        }

        /// <summary>
        /// Decodes a packet, and returns null for one that is ignored. Once it throws, the replica is of no more use.
        /// </summary>
        public Packet? Receive(ReadOnlySpan<byte> data, double at)
        {
            long before = Packets.Newest;
            if (!Packets.Read(data, at, packet)) return null;
            Gaps.Note(Packets.Newest - before, packet.Frame, NewestFrame);
            UpdateStatus(packet.Frame, packet.Model.Status);
            while (packet.Flag(Prob.Segment)) ReadSegment();
            for (int next = 0; packet.Flag(Prob.Arrival);) next = ReadArrival(next) + 1;
            if (packet.Flag(Prob.Known)) ReadKnown();
            CountPredicted(packet.Frame, 0, packet.Model.Status.Predicted);
            ReserveSamples();
            Packets.End(packet);
            return packet;
        }

        /// <summary>
        /// Returns a replica with the samples that it takes to draw from a frame on. It cannot receive.
        /// </summary>
        public Replica CopySince(long frame)
        {
            var copy = new Replica(welcome, Types, Cadence, long.MaxValue) { NewestFrame = NewestFrame };
            copy.Slots.CopyFrom(Slots, frame);
            return copy;
        }

        private Appearance? FindOrAdd(int slot, long born) =>
            Slots.FindOrAdd(slot, born, Packets.Horizon, KeptFrames > 0 ? DrawnFrame - KeptFrames : long.MaxValue);

        private void UpdateStatus(long frame, in Status status)
        {
            if (frame < NewestFrame) return;
            if (status.Round != Status.Round) LoadedFrame = 0;
            if (status.Guesses != Status.Guesses) GuessedFrame = frame;
            if (status.Loaded && LoadedFrame == 0) LoadedFrame = frame;
            if (FirstFrame == 0) FirstFrame = frame;
            (NewestFrame, Status) = (frame, status);
        }

        /// <summary>
        /// Counts a frame's records of predicted entities. How many are wanted is -1 until a packet says.
        /// </summary>
        private void CountPredicted(long frame, int got, int wanted = -1)
        {
            ref var count = ref predictedCounts[frame % predictedCounts.Length];
            if (count.Frame != frame) count = (frame, 0, -1);
            count.Got += got;
            count.Wanted = Math.Max(count.Wanted, wanted);
            if (count.Wanted >= 0 && count.Got >= count.Wanted) CompleteFrame = Math.Max(CompleteFrame, frame);
        }

        private void ReadSegment()
        {
            RangeDecoder from = packet.From;
            long stream = from.Count(packet.Probs, Prob.Id) - 1;
            if (stream == Streams.Unreliable)
            {
                Messages.Add(new Received(Streams.Unreliable, packet.Frame, from.Bytes(from.Bits(11))));
                return;
            }
            int number = from.Bits(20), head = from.Bits(10);
            if (stream >= In.Length || head >> 8 > 2) throw ProtocolException.Malformed("a segment is malformed");
            In[stream].Add(number, head >> 8, from.Bytes(head & 0xff));
            while (In[stream].Take() is byte[] message)
            {
                if (stream == Streams.Transfers) ReadTransfer(message);
                else if (stream == Streams.Fields) ReadControl(new Received(Streams.Fields, 0, message));
                else if (welcome.Region && stream == In.Length - 1) Region = new RegionStatus(message);
                else Messages.Add(new Received((int)stream, 0, message));
            }
        }

        /// <summary>
        /// Takes a message of the field stream. Those for prediction do not wait for the render time.
        /// </summary>
        private void ReadControl(Received message)
        {
            var from = new Reader(message.Body);
            if (message.Type == Control.OrderChanged)
            {
                while (from.BitsLeft > 0)
                {
                    Order.Place((int)from.Varint(Wire.MaxSlots - 1), (int)from.Varint(Wire.MaxSlots) - 1);
                }
            }
            else if (message.Type == Control.Receipt)
            {
                foreach (NetID netID in message.Refs)
                {
                    long changed = message.Frame - from.Varint(message.Frame);
                    if (Slots.Exact(netID) is Appearance source && Receipts.Count < MaxReceipts)
                    {
                        Receipts.Add((source, changed, message.Frame));
                    }
                }
            }
            else
            {
                Messages.Add(message);
            }
        }

        /// <summary>Returns the slot, which is no lower than next.</summary>
        private int ReadArrival(int next)
        {
            int slot = next + packet.Widen(packet.From.Rice(ref packet.Model.ArrivalSkip));
            long born = packet.Frame - packet.From.Long(packet.Probs, Prob.Age);
            Appearance? entity = slot < Wire.MaxSlots && born > 0 ? FindOrAdd(slot, born) : null;
            Op op = Ops.Read(packet, Ops.Arriving);
            if (entity == null || op is not (Op.Whole or Op.Left or Op.Destroyed))
            {
                throw ProtocolException.Malformed("an arrival is malformed");
            }
            Apply(op, entity, -1);
            return slot;
        }

        /// <summary>
        /// The exceptions come first and then the records, so a slot that does as expected costs nothing to name.
        /// </summary>
        private void ReadKnown()
        {
            bool byPeriod = packet.Flag(Prob.Period);
            int first = packet.Flag(Prob.Resumes) ? packet.Widen(packet.From.Bits(16)) : 0;
            int end = Slots.Length;
            exceptions.Clear();
            for (int next = first; packet.Flag(next == first ? Prob.FirstException : Prob.LaterException);)
            {
                int slot = next + packet.Widen(packet.From.Rice(ref packet.Model.Skip));
                Appearance entity = Slots.Known(slot, packet.Known, out int index)
                    ?? throw ProtocolException.Malformed("it names an empty slot");
                Op op = Ops.Read(packet, Slots.IsExpected(entity, index, packet, byPeriod)
                    ? Ops.Expected
                    : Ops.Unexpected);
                if (op == Op.End)
                {
                    end = slot;
                    break;
                }
                exceptions.Add((slot, op));
                next = slot + 1;
            }
            for (int slot = first, next = 0; slot < end; slot++)
            {
                Slots.FetchAhead(slot);
                if (Slots.Known(slot, packet.Known, out int index) is not Appearance entity) continue;
                if (next < exceptions.Count && exceptions[next].Slot == slot)
                {
                    Apply(exceptions[next++].Op, entity, index);
                }
                else if (Slots.IsExpected(entity, index, packet, byPeriod)) Apply(Op.Delta, entity, index);
            }
        }

        /// <summary>The index is that of the newest known sample.</summary>
        private void Apply(Op op, Appearance entity, int index)
        {
            long frame = packet.Frame;
            bool onCourse = op is Op.OnCourse or Op.OnCourseWithRefs, withRefs =
                op is Op.DeltaWithRefs or Op.OnCourseWithRefs;
            if (op == Op.Delta || onCourse || withRefs)
            {
                records.Delta(symbols, entity, index, packet.Known, frame, onCourse);
                if (withRefs) records.Refs(symbols, frame);
                Store(entity, frame, onCourse ? 1 : 0);
            }
            else if (op == Op.Whole)
            {
                records.Whole(symbols, entity, frame);
                Store(entity, frame, WholeOnset(entity, frame));
            }
            else if (op != Op.Absent)
            {
                if (entity.LeftArrival == 0) entity.LeftArrival = packet.Arrival;
                entity.Left = entity.Left == 0 ? frame : Math.Min(entity.Left, frame);
                entity.Destroyed = op == Op.Destroyed;
                Listener?.Departed(entity);
            }
        }

        /// <summary>
        /// A whole record with a later oldest baseline is sent for a change of hands, and not for leaving its course.
        /// </summary>
        private int WholeOnset(Appearance entity, long frame)
        {
            long oldest = records.Header.OldestBaseline;
            return oldest > entity.Born ? (int)Math.Min(frame - oldest + 1, Sample.MaxOnset) : 0;
        }

        private int LostOnset(Appearance entity, long frame)
        {
            int onset = Gaps.LostOnset(frame);
            if (onset == 0) return 0;
            return (records.Row[records.Header.Layout.Lanes.Length] & 1) != 0
                || entity.RestsAt(entity.Search(frame - 1)) ? onset : 0;
        }

        /// <summary>
        /// While memory is ample, an entity that can move starts with room for that, and never allocates again. This
        /// follows the whole packet, so that the small objects of its entities lie side by side.
        /// </summary>
        private void ReserveSamples()
        {
            foreach (Appearance entity in arrived)
            {
                if (!Slots.IsAmple || entity.Type!.PoseLength == 0) continue;
                entity.Reserve((entity.Type.KeptSamples + Cadence.SendRate + (int)KeptFrames) * 4 / 3);
                Slots.Recount(entity);
            }
            arrived.Clear();
        }

        private void Store(Appearance entity, long frame, int statedOnset)
        {
            var (header, extras) = (records.Header, records.Extras);
            int onset = statedOnset != 0 ? statedOnset : LostOnset(entity, frame), capacity = entity.Samples.Length;
            Extras former = entity.Count > 0 ? entity.Newest.Extras : Extras.None;
            Gaps.BusyFrame = Math.Max(Gaps.BusyFrame, packet.Frame);
            if (entity.Count == capacity) entity.MakeRoom(Packets.Horizon, DrawnFrame - KeptFrames);
            if (capacity == 0) arrived.Add(entity);
            entity.Add(frame, Cadence.Tick(frame), packet.Arrival, onset, records);
            if (extras != former)
            {
                entity.CacheNewestBlobs(former);
                entity.CacheNewestBlobs(extras);
            }
            if (extras != former || entity.Samples.Length != capacity) Slots.Recount(entity);
            if (header.Delegated && !entity.ListedAsDelegated)
            {
                entity.ListedAsDelegated = true;
                Delegated.Add(entity);
            }
            if (entity.Type!.IsPredictedBy(header.Viewer)) CountPredicted(frame, 1);
            Listener?.Sampled(entity, frame);
        }

        /// <summary>Decodes a record that came in pieces.</summary>
        private void ReadTransfer(byte[] message)
        {
            var from = new Reader(message);
            int slot = (int)from.Varint(Wire.MaxSlots - 1);
            long born = from.Varint(Wire.MaxFrame), frame = from.Varint(Wire.MaxFrame), baseline =
                from.Varint(Wire.MaxFrame);
            bool hasRefs = from.Varint(Wire.MaxFrame) != 0;
            if (born == 0 || born > frame) throw ProtocolException.Malformed("a transfer is malformed");
            if (FindOrAdd(slot, born) is not { Left: 0 } entity) return;
            var record = new SymbolDecoder(new RangeDecoder().Start(from.Rest()));
            int index = entity.Search(baseline);
            if (baseline == 0)
            {
                records.Whole(record, entity, frame);
            }
            else if (index >= 0 && entity.Samples[index].Frame == baseline)
            {
                records.Delta(record, entity, index, 0, frame, false);
                if (hasRefs) records.Refs(record, frame);
            }
            else if (entity.Count > 0 && entity.Newest.Header.OldestBaseline > baseline)
            {
                return; // a change of viewer has made it obsolete
            }
            else
            {
                throw ProtocolException.Malformed("a transfer's base is missing");
            }
            Store(entity, frame, baseline == 0 ? WholeOnset(entity, frame) : 0);
        }
    }
}
