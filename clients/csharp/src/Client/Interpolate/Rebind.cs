#nullable enable

namespace Afterimage
{
    /// <summary>
    /// While a world is being updated, the next server may have another schema. An entity keeps its entry and what it
    /// shows, and all that it holds in the last server's cells and lanes is worked out again.
    /// </summary>
    internal static class Rebinding
    {
        /// <summary>
        /// Gives an entity the type of its new appearance. Fields that are gone become zero, and new ones are a
        /// sample's.
        /// </summary>
        public static void Apply(Scene scene, RenderedEntity entity, in Sample sample)
        {
            var (was, type, viewer) = (entity.Type, entity.Source.Type!, entity.Header.Viewer);
            Value value = Fields.WriteSample(scene, entity.Source, sample, type.Codec.Zero());
            Conversion.Copy(was.Codec, entity.Value, type.Codec, value, FieldBinder.Pass.Store);
            foreach (Part part in type.Parts)
            {
                if (!part.IsReceivedBy(viewer)) value.Clear(part.At, part.Codec.Width);
            }
            entity.Bind(type, value);
            Captured captured = entity.Layout.Capture(value, new Captured());
            captured.Row.CopyTo(entity.Row, 0);
            entity.Layout.ReadPose(captured.Row, 0, entity.Drawn);
            entity.Layout.ReadPose(captured.Row, 0, entity.Trajectory.Origin);
            entity.Refs.Assign(captured.Refs);
            (entity.Extras, entity.Rewritten) = (sample.Extras, true);
            if (!type.Attachable) entity.Parent = null;
            if (was.Codec.Size.Refs == 0 && type.Codec.Size.Refs > 0) scene.Referring.Add(entity);
            entity.Entry?.Transfer(value, FieldBinder.Pass.Load);
        }
    }
}
