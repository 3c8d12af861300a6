#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;

namespace Afterimage
{
    /// <summary>What the last whole record said, which the deltas after it share.</summary>
    internal sealed class RecordHeader
    {
        public readonly int Viewer;
        public readonly Layout Layout;

        /// <summary>
        /// The oldest frame that records may build on, or 0 for all. It also identifies a delegation's grant.
        /// </summary>
        public readonly long OldestBaseline;

        public readonly bool Delegated;

        /// <summary>Whether the server's steps skip an entity which the client predicts.</summary>
        public readonly bool Asleep;

        public RecordHeader(
            int viewer, Layout layout, long oldestBaseline = 0, bool delegated = false, bool asleep = false) =>
            (Viewer, Layout, OldestBaseline, Delegated, Asleep) = (viewer, layout, oldestBaseline, delegated, asleep);
    }

    /// <summary>An entity type, compiled.</summary>
    internal sealed class EntityType
    {
        /// <summary>The most samples that a forecast looks at.</summary>
        public const int MaxBasis = 8;

        public readonly int Index;
        public readonly string Name;
        public readonly TypeSchema Description;
        public readonly StructCodec Codec;

        /// <summary>Of every audience, as they are declared.</summary>
        public readonly Part[] Parts;

        /// <summary>By viewer. Viewers who receive the same share one.</summary>
        public readonly Layout[] Layouts = new Layout[Viewer.Audiences.Length];

        /// <summary>The length of its widest row, status included, and of its longest pose.</summary>
        public readonly int Width, PoseLength;

        /// <summary>How many known samples the server may still build on.</summary>
        public readonly int KeptSamples;

        public readonly double CoastSeconds;
        public readonly bool Attachable;

        /// <summary>
        /// What a whole record says of an entity that this client has only ever viewed as a stranger.
        /// </summary>
        public readonly RecordHeader DefaultHeader;

        /// <summary>That of an entity which has yet to show a sample.</summary>
        public readonly RecordHeader OwnerHeader;

        /// <summary>
        /// A record of up to this size always travels in a packet; a larger one may build on an older sample.
        /// </summary>
        private const int InlineBytes = 200;

        private const int TransferBasis = 66;
        private readonly bool predictedByOwner, predictedByAll;

        public EntityType(int index, TypeSchema description, Schema schema)
        {
            (Index, Name, Description) = (index, description.Name, description);
            CoastSeconds = description.CoastSeconds;
            (predictedByOwner, predictedByAll) = (description.Prediction.Length > 0, description.Prediction == "all");
            Codec = Bind.Compile(description, schema);
            Parts = Part.Of(Codec);
            StructCodec exactCodec = predictedByOwner ? Bind.Compile(description, schema, true) : Codec;
            var shared = new Dictionary<string, Layout>();
            for (int viewer = 0; viewer < Layouts.Length; viewer++)
            {
                string id = new(Array.ConvertAll(Parts, part =>
                    !part.IsReceivedBy(viewer) ? '-' : IsExact(part, viewer) ? 'x' : 'r'));
                if (!shared.TryGetValue(id, out Layout? layout))
                {
                    Part[] exact = Part.Of(exactCodec);
                    var parts = Part.Of(Codec).Select((part, i) => id[i] == 'x' ? exact[i] : part)
                        .Where((_, i) => id[i] != '-');
                    shared[id] = layout = new Layout(parts.ToArray());
                }
                Layouts[viewer] = layout;
            }
            DefaultHeader = new RecordHeader(Viewer.Stranger, Layouts[Viewer.Stranger]);
            OwnerHeader = new RecordHeader(Viewer.Owner, Layouts[Viewer.Owner]);
            Attachable = Layouts[Viewer.Stranger].Attachable;
            Width = Layouts.Max(layout => layout.Lanes.Length + 1);
            PoseLength = Layouts.Max(layout => layout.PoseLength);
            KeptSamples = Layouts.Any(layout => layout.MaxRecordBytes > InlineBytes) ? TransferBasis : MaxBasis;
        }

        public static EntityType[] AllOf(Schema schema) =>
            schema.Entities.Select((type, index) => new EntityType(index, type, schema)).ToArray();

        public bool IsPredictedBy(int viewer) =>
            viewer == Viewer.Owner ? predictedByOwner : predictedByAll && viewer >= Viewer.PredictingStranger;

        /// <summary>Reports whether two viewers receive the same reliable lanes.</summary>
        public bool SameAudience(int a, int b) => Layouts[Viewer.Audiences[a]] == Layouts[Viewer.Audiences[b]];

        /// <summary>
        /// Reliable lanes stay the same when a viewer starts to predict, so that no change is lost then.
        /// </summary>
        private bool IsExact(Part part, int viewer) =>
            IsPredictedBy(viewer == Viewer.Spectator ? Viewer.Owner : viewer) && !part.Unpredicted
                && part.Field.HasRoundedFloats
            && (!part.Field.Reliable || Viewer.Audiences[viewer] == Viewer.Owner);
    }
}
