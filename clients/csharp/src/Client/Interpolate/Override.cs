// A prediction can change an entity that stays on the timeline. The timeline goes on underneath, as if it had not: the
// override is put on after each draw, and taken off before the next.

#nullable enable
using System.Collections.Generic;
using System.Linq;

namespace Afterimage
{
    /// <summary>The parts of an entity that show a predicted value.</summary>
    internal sealed class Override
    {
        private const int MaxForeseen = 256;
        private readonly RenderedEntity entity;
        private readonly Scene scene;
        private readonly Hierarchy hierarchy;

        /// <summary>
        /// A reliable field must show each of the server's values. These it has shown ahead of the server. Once another
        /// comes, the field is among the uncovered.
        /// </summary>
        private readonly List<(Part Part, Value Value)> foreseen = new();

        private readonly HashSet<Part> uncovered = new();

        /// <summary>
        /// These are on screen, in place of those covered and the parent that the timeline has given it.
        /// </summary>
        private Values shown = Values.None, covered = Values.None;

        private RenderedEntity? parent;

        public Override(RenderedEntity entity, Interpolator interpolator) =>
            (this.entity, scene, hierarchy) = (entity, interpolator.Scene, interpolator.Hierarchy);

        /// <summary>Gives the entity back its own values.</summary>
        public void Lift()
        {
            covered.WriteTo(entity.Value);
            if (covered.Parent != null) hierarchy.SetParent(entity, parent);
            covered = Values.None;
        }

        /// <summary>Notes that some parts of the entity's value are on screen already, as the override's.</summary>
        public void Begin(Part[] parts) => shown = Values.Save(parts, entity.Value);

        /// <summary>Has the entity's next handover start from the pose and the parent that were last shown.</summary>
        public void KeepPlace()
        {
            if (shown.Parent is long id) hierarchy.SetParent(entity, scene.Find(id));
            if (!shown.AnyBlends) return;
            Value value = entity.Value.Clone();
            entity.Layout.SetPose(value, entity.Drawn);
            shown.WriteTo(value);
            entity.Layout.ReadPose(entity.Layout.Capture(value, new Captured()).Row, 0, entity.Drawn);
        }

        /// <summary>Follows a draw. It shows values, which may be none, in place of those that it last had.</summary>
        public void Apply(Values wanted)
        {
            if (entity.Gone)
            {
                shown.WriteTo(entity.Value);
                return;
            }
            entity.View.Changes.RemoveAll(change => change.Entity == entity && Masks(change.Before, change.After));
            Value before = entity.CopyValue();
            Values values = Foresee(wanted);
            shown.WriteTo(before);
            (covered, parent, shown) = (Values.Save(values.Parts, entity.Value), entity.Parent, values);
            values.WriteTo(entity.Value);
            if (values.Parent is long id) hierarchy.SetParent(entity, scene.Find(id));
            Part[] changed = Values.Unlike(entity.Type.Parts, before, entity.Value);
            if (changed.Any(part => !part.Blends)) entity.MarkChanged(before);
            if (changed.Length > 0) scene.MarkMoved(entity);
        }

        private Values Covering(Values values) => values.Only(part => !uncovered.Contains(part));

        /// <summary>Returns those of some values that are to be shown.</summary>
        private Values Foresee(Values wanted)
        {
            var values = Values.Save(Covering(wanted).Parts, wanted.Value);
            foreach (Part part in values.Parts)
            {
                var refs = new List<long>();
                int next = 0;
                part.Codec.GetRefs(values.Value, part.At, refs);
                part.Codec.SetRefs(values.Value, part.At, scene.OnScreen(refs), ref next);
                if (!part.Field.Reliable || (shown.Has(part) && part.Equal(values.Value, shown.Value))) continue;
                foreseen.Add((part, values.Value));
                if (foreseen.Count > MaxForeseen) foreseen.RemoveAt(0);
            }
            return values;
        }

        /// <summary>
        /// Has one of the timeline's changes tell what was on screen, and reports whether the override has hidden it.
        /// </summary>
        private bool Masks(Value before, Value after)
        {
            if (shown.Parts.Length == 0) return false;
            foreach (Part part in Values.Unlike(shown.Parts, before, after))
            {
                int i = foreseen.FindIndex(each => each.Part == part && part.Equal(each.Value, after));
                if (i >= 0) foreseen.RemoveAt(i);
                else if (part.Field.Reliable) uncovered.Add(part);
            }
            shown.WriteTo(before);
            shown = Covering(shown);
            shown.WriteTo(after);
            return Values.Unlike(entity.Type.Parts, before, after).All(part => part.Blends);
        }
    }
}
