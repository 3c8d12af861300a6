#nullable enable
using System;
using System.Collections.Generic;

namespace Afterimage
{
    /// <summary>An entity being drawn.</summary>
    internal sealed class RenderedEntity
    {
        public const int MaxAncestors = 16;
        /// <summary>About the size of this object alone.</summary>
        public const int OwnBytes = 5 * Prefetch.Line;

        public readonly TypeView View;
        public EntityType Type;
        public Value Value;
        public Appearance Source;

        /// <summary>The Entity that the game knows it by, which is 0 until it is on screen.</summary>
        public long Id;

        /// <summary>
        /// The game's copy of the value, once it has a view of the type, and whatever the game keeps with it.
        /// </summary>
        public IBox? Entry;

        public object? Tag;
        public bool Awake, Gone;

        /// <summary>Whether a prediction has destroyed it.</summary>
        public bool Hidden;

        /// <summary>The update in which it last moved.</summary>
        public long MovedIn;

        /// <summary>
        /// The sample that the fields which do not blend were last written from, unless none has been.
        /// </summary>
        public bool Unshown = true;

        public long ShownFrame;
        public RecordHeader Header;
        public Extras Extras = Extras.None;

        /// <summary>Only the discrete lanes count.</summary>
        public int[] Row;

        public readonly List<long> Refs = new();
        public int Jumps;

        /// <summary>
        /// A controlled entity is off the render timeline: prediction or the game moves it, and it comes and goes at
        /// once.
        /// </summary>
        public bool Controlled;

        /// <summary>The last frame that it was checked against while controlled.</summary>
        public long Confirmed;

        /// <summary>Whether the value may differ anywhere from what was shown.</summary>
        public bool Rewritten;

        /// <summary>Set from the end of control until the next sample is shown.</summary>
        public bool Released;

        /// <summary>The reliable lanes, which only messages after the frame ReliableSince change.</summary>
        public int[] Reliable = Array.Empty<int>();

        public long ReliableSince;

        /// <summary>The frame of the last such message.</summary>
        public long FieldsFrame;

        public bool FieldsClosed;

        /// <summary>
        /// The trajectory holds until a time, unless a sample between BeforeFrame and NextFrame makes it stale.
        /// </summary>
        public Trajectory Trajectory;

        public double Until = double.NegativeInfinity;
        public long BeforeFrame, NextFrame;
        public bool Stale;
        public Fade Fade;

        /// <summary>The pose on screen, but for the offset of a handover.</summary>
        public double[] Drawn;

        /// <summary>
        /// A parent that has gone still serves, where it was last drawn, until the child's next sample.
        /// </summary>
        public RenderedEntity? Parent;

        /// <summary>
        /// Whether it is in the hierarchy's list of children, and in its view's list of those that have left.
        /// </summary>
        public bool ListedAsChild, Leaving;

        /// <summary>What each mechanism holds for it, while that has a part in moving it.</summary>
        public Handover? Handover;

        public Grant? Grant;
        public Member? Member;
        public EditLog? Edits;
        public Touch? Touch;

        /// <summary>What a change of parent adds to the count of jumps.</summary>
        private const int Reattachment = 256;

        public RenderedEntity(Appearance source, EntityType type, TypeView view)
        {
            (Source, Type, View, Header) = (source, type, view, type.OwnerHeader);
            Value = type.Codec.Zero();
            (Row, Trajectory, Drawn, Fade) = BuffersFor(type);
        }

        public Layout Layout => Header.Layout;

        /// <summary>Whether the server has told of it, as it has not of a predicted spawn.</summary>
        public bool IsBorn => Source.Born != 0;

        public bool HasLeft => Source.Left != 0;

        /// <summary>Counts ancestors, up to one too many.</summary>
        public int Depth
        {
            get
            {
                int depth = 0;
                for (var at = Parent; at != null && depth <= MaxAncestors; at = at.Parent) depth++;
                return depth;
            }
        }

        /// <summary>Whether it or an ancestor is controlled.</summary>
        public bool CarriedByControl
        {
            get
            {
                RenderedEntity? at = this;
                for (int depth = 0; at is { Controlled: false } && depth < MaxAncestors; depth++) at = at.Parent;
                return at?.Controlled == true;
            }
        }

        /// <summary>
        /// Returns an entity's transform in the world, or the identity for none. Former has the parents and local
        /// transforms that some entities would have without their pending handovers.
        /// </summary>
        public static Transform World(
            RenderedEntity? entity, Dictionary<RenderedEntity, (RenderedEntity?, Transform)>? former = null)
        {
            Transform world = Transform.Identity;
            for (int depth = 0; entity != null && depth <= MaxAncestors; depth++)
            {
                var (parent, local) = former != null && former.TryGetValue(entity, out var was)
                    ? was
                    : (entity.Parent, entity.Local());
                world = depth == 0 ? local : local * world;
                entity = parent;
            }
            return world;
        }

        /// <summary>Takes another server's version of its type, and a value of that.</summary>
        public void Bind(EntityType type, Value value)
        {
            (Type, Value, Handover, Touch) = (type, value, null, null);
            Header = new RecordHeader(
                Header.Viewer, type.Layouts[Header.Viewer], Header.OldestBaseline, Header.Delegated, Header.Asleep);
            (Row, Trajectory, Drawn, Fade) = BuffersFor(type);
        }

        /// <summary>Reports whether a sample brings a teleport that has not been on screen.</summary>
        public bool TeleportsAt(in Sample sample) =>
            (sample.Jumps - Jumps) % Reattachment != 0 && sample.Frame > Confirmed;

        /// <summary>Reports whether a sample gives it another parent.</summary>
        public bool ChangesParent(in Sample sample) =>
            sample.Jumps != Jumps && (sample.Jumps - Jumps) % Reattachment == 0;

        /// <summary>
        /// Notes that it has been checked against a frame while controlled, and reports whether that brings a teleport.
        /// </summary>
        public bool Confirm(long frame, in Sample sample)
        {
            bool teleported = TeleportsAt(sample);
            (Confirmed, Jumps) = (frame, sample.Jumps);
            return teleported;
        }

        /// <summary>Its transform relative to its parent, as its value has it.</summary>
        public Transform Local() => Transform.Of(Layout, Value);

        public double[] CopyDrawn() => (double[])Drawn.Clone();

        /// <summary>Copies its value, to report a change. The copy lasts for this update.</summary>
        public Value CopyValue() => View.Copy(Value);

        public void MarkChanged(Value before) => View.Changes.Add((this, before, CopyValue()));

        private static (int[], Trajectory, double[], Fade) BuffersFor(EntityType type) =>
            (new int[type.Width], new Trajectory(type.PoseLength), new double[type.PoseLength],
                new Fade(type.PoseLength));
    }
}
