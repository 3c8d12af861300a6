#nullable enable
using System.Collections.Generic;

namespace Afterimage
{
    /// <summary>Writes the fields that do not blend into an entity's value.</summary>
    internal static class Fields
    {
        /// <summary>Steps through every sample up to an index, and reports whether the entity jumped.</summary>
        public static bool ShowUpTo(Scene scene, RenderedEntity entity, int index)
        {
            Sample[] samples = entity.Source.Samples;
            int first = index;
            while (!entity.Unshown && !entity.Rewritten && first > 0 && samples[first - 1].Frame > entity.ShownFrame)
            {
                first--;
            }
            bool jumped = false;
            for (int i = first; i <= index; i++)
            {
                if (samples[i].Frame > entity.ShownFrame) jumped |= Show(scene, entity, i);
            }
            return jumped;
        }

        /// <summary>Reports whether the entity jumped, so that what was drawn before no longer counts.</summary>
        public static bool Show(Scene scene, RenderedEntity entity, int index)
        {
            Appearance source = entity.Source;
            ref readonly Sample sample = ref source.Samples[index];
            var (header, extras, was, wasExtras) = (sample.Header, sample.Extras, entity.Header, entity.Extras);
            Layout layout = header.Layout;
            int jumps = source.JumpsAt(index);
            bool unshown = entity.Unshown, newLayout = unshown || layout != was.Layout;
            bool newAudience = unshown || (newLayout && !entity.Type.SameAudience(header.Viewer, was.Viewer));
            if (newAudience || scene.Recorded || entity.Reliable.Length != layout.Reliable.Length)
            {
                (entity.Reliable, entity.ReliableSince) = (source.ReliableLanes(sample), sample.Frame);
            }
            bool jumped = newLayout || jumps != entity.Jumps, rewriteAll = newLayout || entity.Rewritten;
            entity.Unshown = entity.Rewritten = entity.Released = false;
            (entity.ShownFrame, entity.Jumps) = (sample.Frame, jumps);
            if (header != was || extras != wasExtras) (entity.Header, entity.Extras) = (header, extras);
            bool newLanes = TakeLanes(entity, source.Rows, index * source.Width);
            bool newExtras = extras != wasExtras
                && !(StoredBlob.Same(extras.Blobs, wasExtras.Blobs) && Util.Same(scene.RefsOf(extras), entity.Refs));
            if (!rewriteAll && !newLanes && !newExtras && header.Viewer == was.Viewer) return jumped;
            Value? before = unshown ? null : entity.CopyValue();
            if (rewriteAll)
            {
                layout.ClearOthers(entity.Value, was.Layout);
                layout.SetRow(entity.Value, source.Rows, index * source.Width);
            }
            layout.SetDiscrete(entity.Value, entity.Row);
            entity.Refs.Assign(scene.RefsOf(extras));
            WriteExtras(layout, entity.Value, extras, entity.Refs, rewriteAll ? null : wasExtras);
            if (before != null) entity.MarkChanged(before);
            return jumped;
        }

        /// <summary>
        /// Copies the discrete lanes of a row, except the reliable ones, and reports whether that changed any.
        /// </summary>
        public static bool TakeLanes(RenderedEntity entity, int[] rows, int at)
        {
            Layout layout = entity.Layout;
            bool changed = false;
            for (int i = layout.MotionLanes, next = 0; i < layout.Lanes.Length; i++)
            {
                int lane = next < entity.Reliable.Length && layout.Reliable[next] == i
                    ? entity.Reliable[next++]
                    : rows[at + i];
                changed |= entity.Row[i] != lane;
                entity.Row[i] = lane;
            }
            return changed;
        }

        /// <summary>Sets the fields of any value to a sample.</summary>
        public static Value WriteSample(Scene scene, Appearance source, in Sample sample, Value value)
        {
            sample.Header.Layout.SetRow(value, source.Rows, source.RowAt(sample));
            WriteExtras(sample.Header.Layout, value, sample.Extras, scene.RefsOf(sample.Extras), null);
            return value;
        }

        /// <summary>
        /// Resolves an entity's references again. A predicted entity keeps the targets that its step chose.
        /// </summary>
        public static void UpdateRefs(Scene scene, RenderedEntity entity)
        {
            List<long> refs = entity.Controlled && !entity.Header.Delegated
                ? scene.OnScreen(entity.Refs)
                : scene.RefsOf(entity.Extras);
            if (Util.Same(refs, entity.Refs)) return;
            entity.Refs.Assign(refs);
            Value before = entity.CopyValue();
            entity.Layout.SetRefs(entity.Value, refs);
            entity.MarkChanged(before);
        }

        /// <summary>Takes a message from the field stream, and returns false if it must wait for its entity.</summary>
        public static bool Apply(Scene scene, Message message, long drawnFrame)
        {
            if (message.Refs.Length != 1) throw ProtocolException.Malformed("a change of fields names no entity");
            NetID netID = message.Refs[0];
            if (message.Type == Wire.FieldsClosed) return Close(scene, netID);
            if (!scene.Reached(netID, 0, out var entity))
            {
                return IsOvertaken(scene.Slots.Exact(netID)?.Rendered, message.Frame, drawnFrame);
            }
            if (entity == null || message.Frame <= entity.ReliableSince) return true;
            var from = new Reader(message.Body);
            if (!entity.Type.SameAudience((int)from.Varint(Viewer.Teammate), entity.Header.Viewer))
            {
                // The change of viewer is still to be shown, unless another has overtaken it.
                return entity.HasLeft || entity.Source.Newest.Header.OldestBaseline > message.Frame;
            }
            Layout layout = entity.Layout;
            if (entity.Reliable.Length != layout.Reliable.Length) entity.Reliable = new int[layout.Reliable.Length];
            for (int i = 0; i < entity.Reliable.Length; i++)
            {
                entity.Reliable[i] = layout.Lanes[layout.Reliable[i]].Check(Util.Unzig(from.Varint(uint.MaxValue)));
            }
            entity.FieldsFrame = message.Frame;
            if (!TakeLanes(entity, entity.Row, 0)) return true;
            Value before = entity.CopyValue();
            layout.SetDiscrete(entity.Value, entity.Row);
            entity.MarkChanged(before);
            return true;
        }

        private static void WriteExtras(Layout layout, Value value, Extras extras, List<long> refs, Extras? was)
        {
            if (was == null) layout.SetInitial(value, extras.Initial);
            for (int i = 0; i < extras.Blobs.Length; i++)
            {
                if (was == null || StoredBlob.At(was.Blobs, i)?.SameAs(extras.Blobs[i]) != true)
                {
                    layout.SetBlob(value, i, extras.Blobs[i].Bytes());
                }
            }
            layout.SetRefs(value, refs);
        }

        /// <summary>
        /// Reports whether an entity that waits to appear will start from a sample with a frame's fields. The message
        /// is then dropped: if it blocked the stream, it could block the very thing that the entity waits for.
        /// </summary>
        private static bool IsOvertaken(RenderedEntity? entity, long frame, long drawnFrame)
        {
            if (entity == null || (entity.Source.At(drawnFrame, out Sample sample) ? sample.Frame : 0) < frame)
            {
                return false;
            }
            entity.FieldsFrame = frame;
            return true;
        }

        private static bool Close(Scene scene, NetID netID)
        {
            if (scene.Slots.Exact(netID) is not Appearance source) return scene.Reached(netID, 0, out _);
            // Unless it is retired, a late sample could start an entity that waits for this message.
            if (source.Rendered == null) return source.Retired = source.Left != 0;
            source.Rendered.FieldsClosed = true;
            scene.Wake(source.Rendered);
            return true;
        }
    }
}
