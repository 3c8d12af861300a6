#nullable enable

namespace Afterimage
{
    /// <summary>
    /// One version of a packed field. An entity has hundreds of samples, so a large one is kept as a patch to a
    /// keyframe, which is an earlier version. No version refers to another, so samples can come and go in any order.
    /// </summary>
    internal sealed class StoredBlob
    {
        /// <summary>Below this size, copies cost too little to be worth the time that patches take.</summary>
        private const int MinPatchedBytes = 1024;

        private readonly byte[] keyframe;
        private readonly byte[]? patch;

        /// <summary>Adds up the patches to the keyframe so far.</summary>
        private readonly int spent;

        /// <summary>The patch's result, while this is in the newest sample.</summary>
        private byte[]? cached;

        public StoredBlob(byte[] keyframe, byte[]? patch = null, int spent = 0, byte[]? cached = null) =>
            (this.keyframe, this.patch, this.spent, this.cached) = (keyframe, patch, spent, cached);

        public static StoredBlob? At(StoredBlob[] blobs, int i) => i < blobs.Length ? blobs[i] : null;

        public static bool Same(StoredBlob[] a, StoredBlob[] b)
        {
            bool same = a.Length == b.Length;
            for (int i = 0; same && i < a.Length; i++) same = a[i].SameAs(b[i]);
            return same;
        }

        public static bool Hold(StoredBlob[] blobs, byte[][] contents)
        {
            bool same = blobs.Length == contents.Length;
            for (int i = 0; same && i < blobs.Length; i++) same = blobs[i].Holds(contents[i]);
            return same;
        }

        /// <summary>Returns the version that follows this one.</summary>
        public StoredBlob Next(byte[] data)
        {
            if (Holds(data)) return this;
            if (data.Length < MinPatchedBytes) return new StoredBlob(data);
            // Patches grow with the distance from the keyframe. A new one is due once they have cost as much as it
            // does.
            byte[] next = Patch.Make(data, keyframe);
            return spent + next.Length < data.Length
                ? new StoredBlob(keyframe, next, spent + next.Length, data)
                : new StoredBlob(data);
        }

        /// <summary>
        /// Returns the content, which must not be changed. It makes a copy for an older version of a large blob.
        /// </summary>
        public byte[] Bytes() => patch == null ? keyframe : cached ?? Patch.Apply(keyframe, patch, int.MaxValue);

        public bool Holds(byte[] data) => Util.Same(Bytes(), data);

        public bool SameAs(StoredBlob other)
        {
            if (patch != null && other.patch != null && keyframe == other.keyframe)
            {
                return Util.Same(patch, other.patch);
            }
            return this == other || Holds(other.Bytes());
        }

        /// <summary>Keeps the content at hand, or drops it.</summary>
        public void Cache(bool wanted) => cached = wanted && patch != null ? Bytes() : null;

        /// <summary>Returns how many bytes it does not share with another version.</summary>
        public int Beyond(StoredBlob? other) =>
            (keyframe == other?.keyframe ? 0 : keyframe.Length) + (patch?.Length ?? 0) + (cached?.Length ?? 0);
    }
}
