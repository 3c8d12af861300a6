#nullable enable
using System;
using System.Linq;

namespace Afterimage
{
    /// <summary>Decodes records. Each leaves its state in Row, Header and Extras, until the next.</summary>
    internal sealed class RecordReader
    {
        public readonly int[] Row;
        public RecordHeader Header = null!;
        public Extras Extras = Extras.None;

        /// <summary>The oldest that a sample in a basis may be, in frames before the newest.</summary>
        private const int BasisFrames = 63;

        private readonly MotionReader motions = new();
        private readonly Basis basis;
        private readonly EntityType[] types;
        private readonly Cadence cadence;
        private readonly bool identified;

        public RecordReader(EntityType[] types, Cadence cadence, bool identified)
        {
            (this.types, this.cadence, this.identified) = (types, cadence, identified);
            Row = new int[types.Select(type => type.Width).Prepend(0).Max()];
            basis = new Basis(Row.Length);
        }

        public void Whole(SymbolDecoder symbols, Appearance entity, long frame)
        {
            Header = ReadHeader(symbols, entity, frame);
            if (identified) entity.Identity = ((long)symbols.Bits(24) << 24) + symbols.Bits(24);
            Layout layout = Header.Layout;
            Row[layout.Lanes.Length] = (int)(symbols.Optional() << 1) | (symbols.Flag(16384) ? 1 : 0);
            for (int i = 0; i < layout.Lanes.Length; i++) Row[i] = ReadPlain(symbols, layout.Lanes[i]);
            var blobs = layout.Blobs.Length == 0 ? Extras.None.Blobs : new StoredBlob[layout.Blobs.Length];
            byte[] empty = Array.Empty<byte>();
            for (int i = 0; i < blobs.Length; i++) blobs[i] = NextBlob(symbols, entity, layout, i, empty);
            byte[] initial = layout.MaxInitialBytes > 0
                ? BlobReader.Read(symbols, empty, layout.MaxInitialBytes)
                : empty;
            Extras = blobs.Length > 0 || initial != empty
                ? new Extras(blobs, initial, Extras.None.Refs, 0)
                : Extras.None;
            symbols.End();
            if (layout.MaxRefs > 0) Refs(symbols, frame);
        }

        /// <summary>Builds on the sample at an index, and on those before it that had come by an arrival.</summary>
        public void Delta(SymbolDecoder symbols, Appearance entity, int index, long known, long frame, bool onCourse)
        {
            ref readonly Sample baseline = ref entity.Samples[index];
            if (baseline.Frame >= frame) throw ProtocolException.Malformed("a record is older than its base");
            Layout layout = baseline.Header.Layout;
            int[] row = Row;
            int status = layout.Lanes.Length;
            for (int i = 0, at = index * entity.Width; i <= status; i++) row[i] = entity.Rows[at + i];
            Gather(entity, index, known, frame);
            if (Header != baseline.Header) Header = baseline.Header;
            if (Extras != baseline.Extras) Extras = baseline.Extras;
            // One flag covers everything that seldom happens to an entity on the move.
            bool hasMotions = layout.MotionLanes > 0;
            bool streaming = (row[status] & 1) == 0 && !onCourse;
            bool eventful = symbols.Flag(hasMotions ? (streaming ? 819 : 8192) : 28672);
            int jumps = eventful ? ReadEvents(symbols, entity, layout) : 0;
            bool resting = !hasMotions || symbols.Flag(streaming && !eventful ? 409 : 8192);
            row[status] = (((row[status] >> 1) + jumps) << 1) | (resting ? 1 : 0);
            if (hasMotions)
            {
                basis.Settle(row, status, onCourse);
                if (layout.HasRotations) FoldedRotations.Read(symbols, layout, row, basis);
                motions.Read(symbols, layout, row, basis);
                if (layout.HasLowHalves) MotionReader.ReadLowHalves(symbols, layout, row, basis);
            }
            symbols.End();
        }

        /// <summary>Reads the references that follow the last record.</summary>
        public void Refs(SymbolDecoder symbols, long frame)
        {
            if (Header.Layout.MaxRefs == 0)
            {
                throw ProtocolException.Malformed("a record has references, and its type has none");
            }
            int[] refs = new int[symbols.Natural(Header.Layout.MaxRefs)];
            for (int i = 0; i < refs.Length; i++) refs[i] = (int)symbols.Natural(Wire.MaxSlots);
            Extras = new Extras(Extras.Blobs, Extras.Initial, refs, frame);
            symbols.End();
        }

        private static int ReadPlain(SymbolDecoder symbols, Lane lane)
        {
            if (lane.Span >= uint.MaxValue - 1 && symbols.Flag(24576)) return lane.Check(symbols.Signed());
            return lane.Min + (int)symbols.Uniform(lane.Span);
        }

        private static long ReadWide(SymbolDecoder symbols) => (symbols.Natural(1 << 22) << 31) + symbols.Natural();

        /// <summary>Reads a blob, and stores it as a version that follows the entity's newest.</summary>
        private static StoredBlob NextBlob(
            SymbolDecoder symbols, Appearance entity, Layout layout, int i, byte[] baseline)
        {
            byte[] data = BlobReader.Read(symbols, baseline, layout.Blobs[i].Codec.Size.MaxBytes);
            return (entity.Count > 0 ? StoredBlob.At(entity.Newest.Extras.Blobs, i) : null)?.Next(data)
                ?? new StoredBlob(data);
        }

        private RecordHeader ReadHeader(SymbolDecoder symbols, Appearance entity, long frame)
        {
            EntityType? type = types.Length > 0 ? types[symbols.Uniform((uint)types.Length - 1)] : null;
            if (type == null || (entity.Type ?? type) != type)
            {
                throw ProtocolException.Malformed("a record is of the wrong type");
            }
            entity.Type = type;
            if (!symbols.Flag(2048)) return type.DefaultHeader;
            int viewer = (int)symbols.Uniform((uint)type.Layouts.Length - 1);
            var header = new RecordHeader(
                viewer, type.Layouts[viewer], frame - ReadWide(symbols), symbols.Flag(8192), symbols.Flag(8192));
            if (header.OldestBaseline < entity.Born)
            {
                throw ProtocolException.Malformed("a record's oldest baseline is before its entity");
            }
            if (symbols.Flag(16384)) entity.Origin = Math.Max(entity.Origin, ReadWide(symbols));
            return header;
        }

        /// <summary>Reads the changes to all but the motions, and returns how many jumps there were.</summary>
        private int ReadEvents(SymbolDecoder symbols, Appearance entity, Layout layout)
        {
            long forgotten = symbols.Optional();
            if (forgotten >= basis.Count) throw ProtocolException.Malformed("a record has no base");
            basis.Count -= (int)forgotten;
            int jumps = (int)symbols.Optional();
            // About one lane is expected to change, however many there are.
            int chance = Math.Max(32768 / (layout.Lanes.Length - layout.MotionLanes + 1), 128);
            for (int i = layout.MotionLanes; i < layout.Lanes.Length; i++)
            {
                Lane lane = layout.Lanes[i];
                if (!symbols.Flag(chance)) continue;
                if (lane.Span == 1) Row[i] = lane.Min + lane.Max - Row[i];
                else if (lane.Span > 255 && symbols.Flag(16384)) Row[i] = lane.Check(Row[i] + symbols.Signed());
                else Row[i] = ReadPlain(symbols, lane);
            }
            StoredBlob[]? blobs = null;
            for (int i = 0; i < layout.Blobs.Length; i++)
            {
                if (!symbols.Flag(8192)) continue;
                blobs ??= (StoredBlob[])Extras.Blobs.Clone();
                blobs[i] = NextBlob(symbols, entity, layout, i, blobs[i].Bytes());
            }
            if (blobs != null) Extras = Extras.WithBlobs(blobs);
            return jumps;
        }

        private void Gather(Appearance entity, int index, long known, long frame)
        {
            Sample[] samples = entity.Samples;
            RecordHeader header = samples[index].Header;
            long oldest = Math.Max(header.OldestBaseline, samples[index].Frame - BasisFrames);
            long newer = cadence.Tick(frame);
            int[] at = basis.At, gaps = basis.Gaps;
            int count = 0;
            basis.FrameGap = (int)(newer - cadence.Tick(frame - 1));
            for (int i = index; i >= 0 && count < EntityType.MaxBasis; i--)
            {
                ref readonly Sample sample = ref samples[i];
                if (sample.Arrival > known && i != index) continue;
                if (sample.Frame < oldest) break;
                at[count] = i * entity.Width;
                gaps[count++] = (int)Math.Min(newer - sample.Tick, Basis.MaxGap);
                newer = sample.Tick;
            }
            basis.Lanes = entity.Rows;
            basis.Count = count;
        }
    }
}
