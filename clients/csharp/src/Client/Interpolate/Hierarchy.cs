#nullable enable
using System;
using System.Collections.Generic;

namespace Afterimage
{
    /// <summary>Keeps entities attached to their parents.</summary>
    internal sealed class Hierarchy
    {
        /// <summary>The entities that have a parent, and some that had one.</summary>
        public readonly List<RenderedEntity> Children = new();

        private readonly Scene scene;
        private readonly Planner planner;

        public Hierarchy(Scene scene, Planner planner) => (this.scene, this.planner) = (scene, planner);

        /// <summary>Brings entities on screen, each after its parent. The rest wait for another draw.</summary>
        public void Enter(List<RenderedEntity> waiting, long frame)
        {
            for (int pass = 0, before = 0; pass <= RenderedEntity.MaxAncestors && waiting.Count != before; pass++)
            {
                before = waiting.Count;
                foreach (RenderedEntity entity in waiting)
                {
                    if (entity.Source.At(frame, out Sample sample) && Attach(entity, sample)) scene.Enter(entity);
                }
                waiting.RemoveAll(entity => entity.Id != 0);
            }
        }

        /// <summary>Gives an entity the parent that a sample names. It fails if that is not on screen.</summary>
        public bool Attach(RenderedEntity entity, in Sample sample)
        {
            RenderedEntity? parent = scene.Find(scene.Resolve(sample.Extras.FirstRef, sample.Extras.RefsFrame));
            return (parent != null || sample.Extras.FirstRef == 0) && SetParent(entity, parent);
        }

        /// <summary>Reports whether a sample names a parent that has yet to come on screen.</summary>
        public bool AwaitsParent(RenderedEntity entity, in Sample sample)
        {
            var (parent, frame) = (sample.Extras.FirstRef, sample.Extras.RefsFrame);
            if (!entity.Type.Attachable || parent == 0 || scene.Resolve(parent, frame) != 0) return false;
            return (scene.Slots.Find(parent - 1, frame)?.Left ?? 0) == 0;
        }

        /// <summary>
        /// Reports whether a sample is about where its entity was going in the world, or where its parent has carried
        /// it. Otherwise the server has put it somewhere.
        /// </summary>
        public bool FollowsOn(Appearance source, in Sample sample)
        {
            int index = source.Search(sample.Frame);
            double Speed(Appearance? of, int to)
            {
                long before = source.Samples[to - 1].Frame, after = source.Samples[to].Frame;
                return (SampledPosition(of, after) - SampledPosition(of, before)).Length / (after - before);
            }
            return index >= 2
                && Speed(source, index) <= 2 * (Speed(source, index - 1) + Speed(ParentIn(sample), index));
        }

        /// <summary>Returns where the samples put an entity in the world in a frame, or the origin for none.</summary>
        public Vector SampledPosition(Appearance? source, long frame)
        {
            Transform world = Transform.Identity;
            for (int depth = 0; source?.Count > 0 && depth <= RenderedEntity.MaxAncestors; depth++)
            {
                int index = Math.Max(source.Search(frame), 0);
                Sample sample = source.Samples[index];
                world = Transform.Of(sample.Header.Layout, planner.SampledPose(source, index, frame)) * world;
                source = ParentIn(sample);
            }
            return world.Pos;
        }

        /// <summary>Marks as moved every descendant of an entity that has moved.</summary>
        public void MarkChildrenMoved()
        {
            Children.RemoveAll(child => !(child.ListedAsChild = !child.Gone && child.Parent != null));
            foreach (RenderedEntity child in Children)
            {
                RenderedEntity? at = child.Parent;
                for (int depth = 1; at != null && at.MovedIn != scene.Updates
                    && depth < RenderedEntity.MaxAncestors; depth++)
                {
                    at = at.Parent;
                }
                if (at?.MovedIn == scene.Updates) scene.MarkMoved(child);
            }
        }

        /// <summary>Fails for a cycle, as there can be while samples of other entities are missing.</summary>
        public bool SetParent(RenderedEntity entity, RenderedEntity? parent)
        {
            RenderedEntity? was = entity.Parent;
            entity.Parent = parent;
            if (entity.Depth > RenderedEntity.MaxAncestors) entity.Parent = was;
            if (entity.Parent != null && !entity.ListedAsChild)
            {
                entity.ListedAsChild = true;
                Children.Add(entity);
            }
            return entity.Parent == parent;
        }

        private Appearance? ParentIn(in Sample sample) =>
            sample.Header.Layout.Attachable && sample.Extras.FirstRef != 0
            ? scene.Slots.Find(sample.Extras.FirstRef - 1, sample.Extras.RefsFrame)
            : null;
    }
}
