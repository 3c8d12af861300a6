// An entity outside the set stays on the timeline, and what steps change in it is shown on top. Each edit lasts until a
// receipt tells what the server made of that tick. The server's values then stand in, until the timeline has them too.

#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;

namespace Afterimage
{
    /// <summary>What one tick did to an entity.</summary>
    internal sealed class Edit
    {
        public static readonly Edit None = new(0, Values.None, false);
        public readonly long Tick;
        public readonly Values Values;
        public readonly bool Destroyed;

        public Edit(long tick, Values values, bool destroyed) => (Tick, Values, Destroyed) = (tick, values, destroyed);

        public static Edit Combine(Edit earlier, Edit later) =>
            new(later.Tick, earlier.Values.Merge(later.Values), earlier.Destroyed || later.Destroyed);
    }

    /// <summary>All that is shown on top of one entity.</summary>
    internal sealed class EditLog
    {
        public readonly RenderedEntity Entity;
        public readonly Override Override;

        /// <summary>The server's values as of a tick, and the edits since, in order.</summary>
        public Values Settled = Values.None;

        public long SettledTick;
        public readonly List<Edit> Pending = new();

        /// <summary>The tick in which a receipt was last asked for, and that of the latest to come.</summary>
        public long Asked, Answered;

        public readonly Queue<(long Changed, long Frame)> Receipts = new();

        public EditLog(RenderedEntity entity, Interpolator interpolator) =>
            (Entity, Override) = (entity, new Override(entity, interpolator));

        public Edit Sum() => Pending.Aggregate(new Edit(0, Settled, false), Edit.Combine);

        /// <summary>Numbers what has been edited since the last request, for lag compensation.</summary>
        public int[] Unasked()
        {
            Edit sum = Pending.Where(edit => edit.Tick > Asked).Aggregate(Edit.None, Edit.Combine);
            if (sum.Destroyed) return new[] { Control.EditDestroys };
            var numbered = Entity.Type.Parts.Where(part => Viewer.Audiences.Any(part.IsReceivedBy));
            return numbered.Select((part, i) => sum.Values.Has(part) ? i + 1 : 0).Where(n => n > 0).ToArray();
        }
    }

    internal sealed class Edits
    {
        public readonly List<EditLog> Logs = new();

        /// <summary>When a receipt is asked for again.</summary>
        private const double ReceiptTimeoutMs = 1000;

        private readonly Interpolator interpolator;
        private readonly Recorder recorder;
        private readonly ControlRequests requests;
        private readonly int maxReplay;

        public Edits(Interpolator interpolator, Recorder recorder, ControlRequests requests, int maxReplay) =>
            (this.interpolator, this.recorder, this.requests, this.maxReplay) =
                (interpolator, recorder, requests, maxReplay);

        /// <summary>
        /// Precedes a change of hands as of a sample, which then starts from where the edits show the entity.
        /// </summary>
        public static void BeforeControl(RenderedEntity entity, in Sample sample)
        {
            if (entity.Edits is not EditLog log) return;
            log.Override.KeepPlace();
            log.Settled = Values.None;
            if (!sample.Header.Delegated) log.Pending.Clear(); // a member's steps run again
        }

        public void Add(RenderedEntity entity, Edit edit)
        {
            List<Edit> pending = Open(entity).Pending;
            pending.Add(edit);
            if (pending.Count <= maxReplay + 1) return;
            // No replay can come between the oldest two.
            pending[1] = Edit.Combine(pending[0], pending[1]);
            pending.RemoveAt(0);
        }

        public void UndoAfter(long tick)
        {
            foreach (EditLog log in Logs)
            {
                while (log.Pending.Count > 0 && log.Pending[^1].Tick > tick)
                {
                    log.Pending.RemoveAt(log.Pending.Count - 1);
                }
            }
        }

        /// <summary>
        /// Is for a member that goes back to the timeline, which is behind a sample. That stands in until it gets
        /// there.
        /// </summary>
        public void StandIn(RenderedEntity entity, in Sample sample)
        {
            EditLog log = Open(entity);
            Part[] parts = Array.FindAll(entity.Type.Parts, part =>
                !part.Blends && !part.AtSpawn && part.Field.Role != "parent" && !part.Field.Reliable);
            (log.Settled, log.SettledTick) = (Values.Save(parts, ValueAt(entity, sample)), sample.Tick);
            log.Override.Begin(parts);
        }

        /// <summary>Is for when prediction stops.</summary>
        public void Forget()
        {
            foreach (EditLog log in Logs)
            {
                log.Pending.Clear();
                log.Settled = Values.None;
            }
        }

        /// <summary>
        /// Has every receipt asked for again, of another server. With another schema, the edits are dropped.
        /// </summary>
        public void SwitchReplica(bool rebound)
        {
            foreach (EditLog log in Logs)
            {
                log.Asked = 0;
                log.Receipts.Clear();
                if (rebound) log.Entity.Edits = null;
            }
            if (rebound) Logs.Clear();
        }

        public void AskForReceipts(long tick)
        {
            if (Logs.Count == 0) return;
            var fresh = new List<(int[] Parts, RenderedEntity Entity)>();
            var again = new List<RenderedEntity>();
            foreach (EditLog log in Logs)
            {
                if (log.Pending.Count == 0 || log.Entity.HasLeft) continue;
                if (log.Pending[^1].Tick > log.Asked || tick - log.Asked > interpolator.Cadence.Ticks(ReceiptTimeoutMs))
                {
                    fresh.Add((log.Unasked(), log.Entity));
                    log.Asked = tick;
                }
                else if (log.Answered >= log.Asked && log.Receipts.Count == 0)
                {
                    again.Add(log.Entity); // it came before a late press had run
                    log.Answered = 0;
                }
            }
            foreach (var batch in fresh.GroupBy(each => string.Join(",", each.Parts)))
            {
                var (entities, parts) = (batch.Select(each => each.Entity).ToList(), batch.First().Parts);
                for (int i = 0; i == 0 || i < parts.Length; i += Control.MaxItems)
                {
                    requests.SendFor(Control.AskReceipt, entities, tick, parts.Skip(i).Take(Control.MaxItems).ToArray());
                }
            }
            requests.SendFor(Control.AskReceipt, again);
        }

        /// <summary>Goes by the receipts up to a frame, and returns the first edit that was wrong.</summary>
        public Mismatch? Settle(long frame)
        {
            foreach (var receipt in interpolator.Replica.Receipts)
            {
                if (receipt.Source.Rendered?.Edits is not EditLog log) continue;
                log.Receipts.Enqueue((receipt.Changed, receipt.Frame));
                log.Answered = interpolator.Cadence.Tick(receipt.Frame);
            }
            interpolator.Replica.Receipts.Clear();
            Mismatch? wrong = null;
            foreach (EditLog log in Logs)
            {
                if (!log.Entity.Source.At(frame, out Sample truth) || log.Entity.HasLeft) continue;
                long last = -1;
                while (log.Receipts.TryPeek(out var next) && next.Frame <= frame && next.Changed <= truth.Frame)
                {
                    last = log.Receipts.Dequeue().Frame;
                }
                Mismatch? mismatch = last < 0 ? null : SettleLog(log, truth, Math.Max(last, truth.Frame));
                wrong ??= mismatch;
            }
            return wrong;
        }

        /// <summary>Starts a frame: until Show, every value is the timeline's own.</summary>
        public void Lift()
        {
            foreach (EditLog log in Logs) log.Override.Lift();
        }

        /// <summary>Ends a frame, and adds the entities that steps have destroyed to a set.</summary>
        public void Show(HashSet<RenderedEntity> destroyed)
        {
            if (Logs.Count == 0) return;
            foreach (EditLog log in Logs)
            {
                RenderedEntity entity = log.Entity;
                // On screen it has changed parents already.
                if (log.Sum().Values.Parent != null && !entity.Controlled) interpolator.Handovers.End(entity);
                if (interpolator.Time >= log.SettledTick)
                {
                    // A move that has been on screen is not faded in again.
                    if (log.Settled.AnyBlends) interpolator.EndFade(entity);
                    log.Settled = Values.None;
                }
                Edit sum = log.Sum();
                log.Override.Apply(sum.Values);
                if (sum.Destroyed) destroyed.Add(entity);
                if (entity.Gone || log.Pending.Count + log.Settled.Parts.Length == 0) entity.Edits = null;
            }
            Logs.RemoveAll(log => log.Entity.Edits == null);
            interpolator.Hierarchy.MarkChildrenMoved();
        }

        private EditLog Open(RenderedEntity entity)
        {
            if (entity.Edits == null) Logs.Add(entity.Edits = new EditLog(entity, interpolator));
            return entity.Edits;
        }

        private Value ValueAt(RenderedEntity entity, in Sample sample) =>
            Fields.WriteSample(interpolator.Scene, entity.Source, sample, entity.Type.Codec.Zero());

        /// <summary>Takes a sample that is the truth as of a frame.</summary>
        private Mismatch? SettleLog(EditLog log, in Sample truth, long frame)
        {
            var (entity, pending, viewer) = (log.Entity, log.Pending, truth.Header.Viewer);
            Edit ran = Edit.None;
            while (pending.Count > 0 && pending[0].Tick <= interpolator.Cadence.Tick(frame)
                && !recorder.Awaits(pending[0].Tick, frame))
            {
                ran = Edit.Combine(ran, pending[0]);
                pending.RemoveAt(0);
            }
            if (ran == Edit.None) return null;
            Value actual = ValueAt(entity, truth);
            Values edited = log.Settled.Merge(ran.Values);
            // The values before it may be still to come.
            bool Early(Part part) => part.Field.Reliable && !part.Equal(edited.Value, actual);
            var settled = Values.Save(edited.Parts.Where(part => part.IsUpdatedFor(viewer) && !Early(part)), actual);
            // Under another parent than was predicted, the timeline can go on moving it. The game moves what is
            // delegated.
            log.Settled = settled.Parent == edited.Parent && !entity.Controlled ? settled : Values.None;
            log.SettledTick = truth.Tick;
            if (ran.Destroyed) return Check.CompareStatus(entity, MemberStatus.Destroyed, false);
            return entity.Type.Parts.Where(part => part.IsCheckedFor(viewer) && ran.Values.Has(part))
                .Select(part => Mismatch.In(part, ran.Values.Value, actual)).FirstOrDefault(wrong => wrong != null);
        }
    }
}
