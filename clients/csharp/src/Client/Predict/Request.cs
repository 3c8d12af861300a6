#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;

namespace Afterimage
{
    /// <summary>What prediction asks of the server.</summary>
    internal sealed class ControlRequests
    {
        /// <summary>
        /// The entities whose exact state was asked for, each with the last frame in which it was chosen.
        /// </summary>
        public readonly Dictionary<RenderedEntity, long> Chosen = new();

        /// <summary>Keeps an entity at the edge of a choice from being sent whole again and again.</summary>
        private const double ReleaseDelayMs = 1000;

        private readonly HashSet<EntityType> ordered = new();
        private readonly List<RenderedEntity> batch = new();
        private readonly Interpolator interpolator;

        /// <summary>Puts a message on the field stream.</summary>
        private readonly Action<byte[]> push;

        public ControlRequests(Interpolator interpolator, Action<byte[]> push) =>
            (this.interpolator, this.push) = (interpolator, push);

        public void Send(int type, byte[] body) => push(Wire.WriteMessage(type, 0, Array.Empty<NetID>(), body));

        public void SendFor(int type, List<RenderedEntity> entities, long tick = 0, params int[] numbers)
        {
            for (int i = 0; i < entities.Count; i += Control.MaxItems)
            {
                NetID[] netIDs =
                    entities.Skip(i).Take(Control.MaxItems).Select(entity => entity.Source.NetID).ToArray();
                push(Wire.WriteMessage(
                    type, 0, netIDs, numbers.Aggregate(new Writer(), (to, n) => to.Varint(n)).Span, tick));
            }
        }

        public void AskOrder(EntityType type)
        {
            if (ordered.Add(type)) Send(Control.AskOrder, new Writer().Varint(type.Index).Finish());
        }

        /// <summary>Asks for the exact state of what the game chooses, and gives that up for the rest.</summary>
        public void Choose(Dictionary<TypeView, Predicate<RenderedEntity>?> types, long frame)
        {
            foreach (var (view, choose) in types)
            {
                if (choose == null || view.Type?.IsPredictedBy(Viewer.PredictingStranger) != true) continue;
                foreach (RenderedEntity entity in view.All) Offer(entity, choose, frame);
                foreach (RenderedEntity entity in view.Hidden) Offer(entity, choose, frame);
            }
            SendBatch(Control.StartPredicting);
            Release(frame - interpolator.Cadence.Frames(ReleaseDelayMs));
        }

        /// <summary>Gives up the entities that were last chosen before a frame.</summary>
        public void Release(long frame)
        {
            foreach (var (entity, chosenIn) in Chosen)
            {
                if (entity.HasLeft || (chosenIn < frame && !entity.Controlled)) batch.Add(entity);
            }
            foreach (RenderedEntity entity in batch) Chosen.Remove(entity);
            batch.RemoveAll(entity => entity.HasLeft);
            SendBatch(Control.StopPredicting);
        }

        /// <summary>Starts afresh, for another server.</summary>
        public void Forget()
        {
            Chosen.Clear();
            ordered.Clear();
        }

        private void Offer(RenderedEntity entity, Predicate<RenderedEntity> choose, long frame)
        {
            if (!entity.IsBorn || entity.HasLeft || !choose(entity)) return;
            if (!Chosen.ContainsKey(entity))
            {
                if (entity.Source.Newest.Header.Delegated) return; // a change of viewer would be a correction
                batch.Add(entity);
            }
            Chosen[entity] = frame;
        }

        private void SendBatch(int type)
        {
            SendFor(type, batch);
            batch.Clear();
        }
    }
}
