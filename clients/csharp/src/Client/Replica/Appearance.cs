#nullable enable
using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;

namespace Afterimage
{
    /// <summary>The parts of a sample that are not lanes. They never change, and samples share them.</summary>
    internal sealed class Extras
    {
        public static readonly Extras None = new(Array.Empty<StoredBlob>(), Array.Empty<byte>(), Array.Empty<int>(), 0);
        public readonly StoredBlob[] Blobs;
        public readonly byte[] Initial;

        /// <summary>Slots plus one, as they were in RefsFrame.</summary>
        public readonly int[] Refs;

        public readonly long RefsFrame;

        public Extras(StoredBlob[] blobs, byte[] initial, int[] refs, long refsFrame) =>
            (Blobs, Initial, Refs, RefsFrame) = (blobs, initial, refs, refsFrame);

        /// <summary>The first reference, which is the parent of an entity that can have one.</summary>
        public int FirstRef => Refs.Length > 0 ? Refs[0] : 0;

        public Extras WithBlobs(StoredBlob[] blobs) => new(blobs, Initial, Refs, RefsFrame);
    }

    /// <summary>An entity's state in one frame, except for its row.</summary>
    internal struct Sample
    {
        public const int MaxOnset = 255;
        public long Frame, Tick, Arrival;

        /// <summary>
        /// Unless it is 0, extrapolating the sample before was good enough until this many frames before this one.
        /// </summary>
        public int Onset;

        /// <summary>The last lane of its row. The low bit is set at rest, and the others count jumps.</summary>
        public int Status;

        public RecordHeader Header;
        public Extras Extras;

        public readonly int Jumps => (int)((uint)Status >> 1);
    }

    /// <summary>An entity from when it enters the client's view until it leaves.</summary>
    internal sealed class Appearance
    {
        /// <summary>
        /// Bounds the frames kept for a playback, and leaves room for the samples that decoding needs.
        /// </summary>
        public const int MaxKeptFrames = MaxSamples / 2 - Receiver.Window / 4;

        /// <summary>About the size of this object alone.</summary>
        public const int OwnBytes = 2 * Prefetch.Line;

        public readonly int Slot;
        public readonly long Born;
        public Appearance? Earlier;

        /// <summary>
        /// The first Count are in frame order. There are none, and there is no type, if only the departure has arrived.
        /// </summary>
        public Sample[] Samples = Array.Empty<Sample>();

        public int Count;

        /// <summary>The samples' rows, in the same order and a width apart.</summary>
        public int[] Rows = Array.Empty<int>();

        public int Width;
        public EntityType? Type;

        /// <summary>The frame of the departure, or 0.</summary>
        public long Left;

        public long LeftArrival;
        public bool Destroyed;

        /// <summary>The key of the predicted spawn that this confirms, or 0.</summary>
        public long Origin;

        /// <summary>
        /// In a world of several servers, what the entity is known by on all of them. Elsewhere it is -1.
        /// </summary>
        public long Identity = -1;

        /// <summary>What draws it. While that is set, the slot keeps this appearance.</summary>
        public RenderedEntity? Rendered;

        /// <summary>The id that it has had on screen, or 0.</summary>
        public long ShownAs;

        /// <summary>Set once it has left the screen, which a predicted entity does ahead of the render time.</summary>
        public bool Retired;

        /// <summary>Whether it is in its replica's list of those that have been delegated.</summary>
        public bool ListedAsDelegated;

        /// <summary>Its bytes, when they were last counted.</summary>
        public long CountedBytes;

        /// <summary>More than any window of packets can hold of one entity.</summary>
        private const int MaxSamples = 4 * Receiver.Window;

        private const int AppearanceBytes = 1024, SampleBytes = 48, BlobBytes = 96;

        /// <summary>Each cell may have an object beside it, and a value has a few copies.</summary>
        private const int CellBytes = 64;

        public Appearance(int slot, long born, Appearance? earlier) => (Slot, Born, Earlier) = (slot, born, earlier);

        public NetID NetID => new(Slot, Born);
        public ref readonly Sample Newest => ref Samples[Count - 1];

        /// <summary>Where a sample's row starts.</summary>
        public int RowAt(in Sample sample) => Search(sample.Frame) * Width;

        /// <summary>Reports whether a sample's lanes, without the status, are those of a row.</summary>
        public bool HasRow(in Sample sample, int[] row) =>
            Rows.AsSpan(RowAt(sample), sample.Header.Layout.Lanes.Length).SequenceEqual(row);

        public int[] ReliableLanes(in Sample sample)
        {
            int[] reliable = sample.Header.Layout.Reliable;
            int[] lanes = reliable.Length == 0 ? reliable : new int[reliable.Length];
            for (int i = 0; i < lanes.Length; i++) lanes[i] = Rows[RowAt(sample) + reliable[i]];
            return lanes;
        }

        public bool RestsAt(int index) => index >= 0 && (Samples[index].Status & 1) != 0;

        /// <summary>This differs between the samples at two indexes if the entity jumped between them.</summary>
        public int JumpsAt(int index) => Samples[index].Jumps;

        public double[] ReadPose(int index, double[] pose) =>
            Samples[index].Header.Layout.ReadPose(Rows, index * Width, pose);

        /// <summary>Finds the newest sample that is no later than a frame.</summary>
        public bool At(long frame, out Sample sample)
        {
            int index = Search(frame);
            sample = index < 0 ? default : Samples[index];
            return index >= 0;
        }

        /// <summary>Returns the index of the newest sample that is no later than a frame, or -1.</summary>
        public int Search(long frame)
        {
            int i = Count - 1;
            while (i >= 0 && Samples[i].Frame > frame) i--;
            return i;
        }

        /// <summary>Returns the index of the newest sample below an index that had come by an arrival, or -1.</summary>
        public int KnownBefore(int index, long arrival)
        {
            int i = index - 1;
            while (i >= 0 && Samples[i].Arrival > arrival) i--;
            return i;
        }

        /// <summary>Returns a copy for drawing, with the samples that it takes from a frame on.</summary>
        public Appearance CopySince(long frame, Appearance? earlier)
        {
            int first = Math.Max(Search(frame) - 1, 0);
            var copy = new Appearance(Slot, Born, earlier);
            (copy.Samples, copy.Rows) = (Samples.AsSpan(first..Count).ToArray(), Rows.AsSpan(first * Width).ToArray());
            (copy.Count, copy.Width, copy.Type) = (Count - first, Width, Type);
            (copy.Left, copy.Destroyed, copy.ShownAs) = (Left, Destroyed, ShownAs);
            return copy;
        }

        /// <summary>About how much memory it takes, with whatever draws it.</summary>
        public long Bytes()
        {
            long bytes = AppearanceBytes + CellBytes * (long)(Type?.Codec.Width ?? 0) + SampleBytes * Samples.Length
                + 4L * Rows.Length;
            Extras before = Extras.None;
            for (int n = 0; n < Count; n++)
            {
                Extras extras = Samples[n].Extras;
                if (extras == before) continue;
                if (extras.Initial != before.Initial) bytes += extras.Initial.Length;
                if (extras.Refs != before.Refs) bytes += 4 * extras.Refs.Length;
                for (int i = 0; i < extras.Blobs.Length; i++)
                {
                    StoredBlob? was = StoredBlob.At(before.Blobs, i);
                    bytes += extras.Blobs[i] == was ? 8 : BlobBytes + extras.Blobs[i].Beyond(was);
                }
                before = extras;
            }
            return bytes;
        }

        /// <summary>
        /// Caches the content of the newest blobs, which most records build on, and drops that of some older ones.
        /// </summary>
        public void CacheNewestBlobs(Extras older)
        {
            StoredBlob[] newest = Newest.Extras.Blobs;
            foreach (StoredBlob blob in newest) blob.Cache(true);
            foreach (StoredBlob blob in older.Blobs) blob.Cache(Array.IndexOf(newest, blob) >= 0);
        }

        /// <summary>Stores a sample and its row, unless the frame has one already.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public void Add(long frame, long tick, long arrival, int onset, RecordReader record)
        {
            int index = Search(frame) + 1;
            if (index > 0 && Samples[index - 1].Frame == frame) return;
            if (index < Count) Shift(index, index + 1);
            ref Sample sample = ref Samples[index];
            int[] rows = Rows, row = record.Row;
            (sample.Frame, sample.Tick, sample.Arrival, sample.Onset) = (frame, tick, arrival, onset);
            sample.Status = row[record.Header.Layout.Lanes.Length];
            // A place that is used again mostly holds these already, and writing a reference costs a call.
            if (sample.Header != record.Header) sample.Header = record.Header;
            if (sample.Extras != record.Extras) sample.Extras = record.Extras;
            for (int i = 0, width = Width; i < width; i++) rows[index * width + i] = row[i];
            Count++;
        }

        /// <summary>
        /// Call it before Add, if the samples are full. It drops what neither the server nor the screen needs, and
        /// grows if that frees too little.
        /// </summary>
        public void MakeRoom(long horizon, long keptFrame)
        {
            int oldest = Count;
            for (int n = 0; n < Type!.KeptSamples && oldest > 0; n++)
            {
                oldest = Math.Max(KnownBefore(oldest, horizon), 0);
            }
            // A server whose frames lie far ahead of the screen must not pin the rest.
            oldest = Math.Min(oldest, Math.Max(Math.Max(Search(keptFrame) - 1, Count - MaxSamples / 2), 0));
            if (oldest > Count / 4)
            {
                Shift(oldest, 0);
                Count -= oldest;
                if (Type.Codec.HasObjects) Array.Clear(Samples, Count, oldest); // lets go of their blobs
                return;
            }
            if (Count >= MaxSamples) throw ProtocolException.Malformed("an entity has too many samples");
            Reserve(Math.Max(2 * Count, 2));
        }

        public void Reserve(int samples)
        {
            if (samples <= Samples.Length) return;
            Width = Type!.Width;
            Array.Resize(ref Samples, samples);
            Array.Resize(ref Rows, samples * Width + Basis.Padding);
        }

        /// <summary>Fetches the newest samples and their rows, and the place for the next.</summary>
        [Conditional(Prefetch.Available)]
        public void Fetch(int samples)
        {
            int first = Math.Max(Count - samples, 0), count = Count + 1 - first;
            Prefetch.Bytes(Samples);
            Prefetch.Bytes(Rows);
            Prefetch.Bytes(Samples, count * SampleBytes, Prefetch.Items + first * SampleBytes);
            Prefetch.Bytes(Rows, count * Width * sizeof(int), Prefetch.Items + first * Width * sizeof(int));
        }

        private void Shift(int from, int to)
        {
            Array.Copy(Samples, from, Samples, to, Count - from);
            Array.Copy(Rows, from * Width, Rows, to * Width, (Count - from) * Width);
        }
    }
}
