#nullable enable
using System;
using System.Collections.Generic;

namespace Afterimage
{
    /// <summary>
    /// Takes entities off the render timeline, for prediction or the game to move, and puts them back.
    /// </summary>
    internal sealed class Controller
    {
        public readonly Interpolator Interpolator;
        private readonly Scene scene;
        private readonly Hierarchy hierarchy;
        private readonly Handovers handovers;

        public Controller(Interpolator interpolator) =>
            (Interpolator, scene, hierarchy, handovers) =
                (interpolator, interpolator.Scene, interpolator.Hierarchy, interpolator.Handovers);

        /// <summary>
        /// Reports whether an entity can be given to the game as of a sample, which delegates it, without a leap: the
        /// timeline has brought it there, or it is not on screen.
        /// </summary>
        public static bool HasReached(RenderedEntity entity, in Sample sample)
        {
            if (entity.Unshown || entity.Header.Delegated) return true;
            if (entity.Handover != null || sample.Header.Layout != entity.Layout) return false;
            double[] pose = entity.Source.ReadPose(entity.Source.Search(sample.Frame), entity.CopyDrawn());
            return !Pose.Copy(entity.Layout, pose, entity.Drawn);
        }

        public bool CanTakeControl(RenderedEntity entity, in Sample sample)
        {
            if (entity.View.MustWait(entity) || hierarchy.AwaitsParent(entity, sample)) return false;
            return entity.Id != 0 || sample.Frame >= entity.FieldsFrame;
        }

        /// <summary>Takes control as of a sample. An entity that is on screen begins a handover.</summary>
        public void TakeControl(RenderedEntity entity, in Sample sample)
        {
            int index = entity.Source.Search(sample.Frame);
            if (entity.Id == 0) scene.Enter(entity);
            entity.Controlled = entity.Rewritten = true;
            if (entity.Unshown || entity.TeleportsAt(sample)) handovers.End(entity);
            else handovers.Begin(entity, entity.Parent, entity.Drawn);
            if (entity.Type.Attachable) hierarchy.Attach(entity, sample);
            Fields.Show(scene, entity, index);
            entity.Source.ReadPose(index, entity.Drawn);
            scene.MarkMoved(entity);
        }

        /// <summary>Sets a controlled entity's numbers, pose included, to a sample.</summary>
        public void SnapTo(RenderedEntity entity, in Sample sample)
        {
            handovers.End(entity);
            entity.Layout.SetRow(entity.Value, entity.Source.Rows, entity.Source.RowAt(sample));
            entity.Layout.SetDiscrete(entity.Value, entity.Row);
        }

        /// <summary>Puts an entity on screen that the server has not told of.</summary>
        public RenderedEntity SpawnPredicted(EntityType type)
        {
            var entity = new RenderedEntity(new Appearance(0, 0, null), type, scene.ViewFor(type.Name));
            (entity.Controlled, entity.Unshown) = (true, false);
            scene.Enter(entity);
            return entity;
        }

        /// <summary>
        /// Gives a predicted spawn the appearance of the server's entity, which is not on screen yet.
        /// </summary>
        public void Merge(RenderedEntity predicted, RenderedEntity arrived)
        {
            predicted.Source = arrived.Source;
            (predicted.Source.Rendered, predicted.Source.ShownAs) = (predicted, predicted.Id);
            predicted.FieldsClosed = arrived.FieldsClosed;
            arrived.Gone = true;
            Interpolator.Departed(predicted.Source); // in case it has left already
        }

        /// <summary>Takes a predicted entity off the screen.</summary>
        public void Remove(RenderedEntity entity)
        {
            entity.Source.Left = 1;
            scene.Wake(entity);
        }

        public void ReleaseControl(RenderedEntity entity)
        {
            entity.Controlled = entity.Stale = false;
            entity.Rewritten = entity.Released = true;
            (entity.ShownFrame, entity.Fade.End, entity.Until) = (0, 0, double.NegativeInfinity);
            Pose.Copy(entity.Layout, entity.Trajectory.Origin, entity.Drawn);
            entity.Trajectory.Hold(0);
            scene.Wake(entity);
        }

        public void SetPose(RenderedEntity entity, double[] pose)
        {
            if (!Pose.Copy(entity.Layout, entity.Drawn, pose) && entity.MovedIn != 0) return;
            entity.Layout.SetPose(entity.Value, pose);
            scene.MarkMoved(entity);
        }

        /// <summary>Sets the fields that do not blend.</summary>
        public void SetDiscrete(RenderedEntity entity, Captured state)
        {
            var (layout, value, shown) = (entity.Layout, entity.Value, entity.Extras.Blobs);
            List<long> refs = scene.OnScreen(state.Refs);
            bool newBlobs = !StoredBlob.Hold(shown, state.Blobs);
            bool differs = Fields.TakeLanes(entity, state.Row, 0) || newBlobs || !Util.Same(refs, entity.Refs);
            if (!differs && entity.MovedIn != 0) return;
            Value? before = entity.MovedIn == 0 ? null : entity.CopyValue();
            layout.SetDiscrete(value, entity.Row);
            for (int i = 0; i < state.Blobs.Length; i++)
            {
                if (StoredBlob.At(shown, i)?.Holds(state.Blobs[i]) != true) layout.SetBlob(value, i, state.Blobs[i]);
            }
            if (newBlobs)
            {
                entity.Extras = entity.Extras.WithBlobs(Array.ConvertAll(state.Blobs, blob => new StoredBlob(blob)));
            }
            layout.SetRefs(value, refs);
            entity.Refs.Assign(refs);
            if (entity.Type.Attachable) Reparent(entity, scene.Find(entity.Refs[0]));
            if (before != null) entity.MarkChanged(before);
        }

        private void Reparent(RenderedEntity entity, RenderedEntity? parent)
        {
            RenderedEntity? was = entity.Parent;
            if (parent != was && hierarchy.SetParent(entity, parent) && entity.MovedIn != 0)
            {
                handovers.Begin(entity, was, entity.Drawn);
            }
        }
    }
}
