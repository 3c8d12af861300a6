#nullable enable

namespace Afterimage
{
    internal static class Check
    {
        /// <summary>
        /// Compares what was predicted for a frame with the member's sample as of then. A stale member needs a replay,
        /// although it was not wrong.
        /// </summary>
        public static (bool Stale, Mismatch? Wrong) Member(
            Scene scene, Member member, State? predicted, in Sample truth, long frame)
        {
            if (predicted == null) return (true, null);
            RenderedEntity entity = member.Entity;
            Mismatch? wrong = CompareStatus(entity, predicted.Status, truth.Header.Asleep);
            bool exact = entity.Source.HasRow(truth, predicted.Row)
                && StoredBlob.Hold(truth.Extras.Blobs, predicted.Blobs)
                && Util.Same(predicted.Refs, scene.RefsOf(truth.Extras));
            if (wrong != null || exact) return (false, wrong);
            Value actual = Fields.WriteSample(scene, entity.Source, truth, member.Actual);
            bool differs = false;
            foreach (Part part in entity.Type.Parts)
            {
                if (!part.IsCheckedFor(truth.Header.Viewer) || part.Equal(predicted.Value, actual)) continue;
                differs = true;
                wrong ??= Mismatch.In(part, predicted.Value, actual);
            }
            // A difference within the thresholds is left alone, until the entity rests and it would stay for ever.
            return (differs && truth.Frame < frame && entity.Source.RestsAt(entity.Source.Search(truth.Frame)), wrong);
        }

        public static Mismatch? CompareStatus(RenderedEntity entity, MemberStatus predicted, bool asleep) =>
            (predicted, asleep) switch
            {
                (MemberStatus.Destroyed, _) => new Mismatch(entity.Type.Name, "destroyed", "alive"),
                (MemberStatus.Awake, true) => new Mismatch(entity.Type.Name, "awake", "asleep"),
                (MemberStatus.Asleep, false) => new Mismatch(entity.Type.Name, "asleep", "awake"),
                _ => null,
            };

        /// <summary>
        /// Gives a member the server's values of the fields that stay out of prediction, and reports whether any is
        /// new.
        /// </summary>
        public static bool TakeUnpredicted(Scene scene, Member member, in Sample truth)
        {
            bool fresh = member.UnpredictedParts.Count == 0, changed = false;
            member.UnpredictedParts.Clear();
            foreach (Part part in member.Entity.Type.Parts)
            {
                if (!part.Unpredicted || !part.IsReceivedBy(truth.Header.Viewer)) continue;
                if (member.UnpredictedParts.Count == 0)
                {
                    Fields.WriteSample(scene, member.Entity.Source, truth, member.Actual);
                }
                member.UnpredictedParts.Add(part);
                changed |= fresh || !part.Equal(member.Actual, member.Unpredicted);
                part.Copy(member.Actual, member.Unpredicted);
            }
            return changed;
        }
    }
}
