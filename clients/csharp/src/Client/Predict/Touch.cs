#nullable enable
using System;

namespace Afterimage
{
    /// <summary>
    /// An entity's value in the tick being run. While it is open the game has a copy, in its own struct, and that is
    /// the one that counts.
    /// </summary>
    internal class StepValue
    {
        public readonly RenderedEntity Entity;
        public readonly Value Value;
        public IBox? Box;
        private bool open;

        public StepValue(RenderedEntity entity) => (Entity, Value) = (entity, entity.Type.Codec.Zero());

        /// <summary>Reports whether it was closed.</summary>
        public bool Open()
        {
            if (open) return false;
            open = true;
            Written();
            return true;
        }

        /// <summary>Returns the value, with what the game has changed.</summary>
        public Value Read()
        {
            if (open) Box!.Transfer(Value, FieldBinder.Pass.Store);
            return Value;
        }

        /// <summary>Passes a change of the value on to the game.</summary>
        public void Written()
        {
            if (open) Box!.Transfer(Value, FieldBinder.Pass.Load);
        }

        public void Close()
        {
            Read();
            open = false;
        }
    }

    /// <summary>
    /// Of an entity that is no member, a step gets a copy of the drawn value, with the edits of earlier ticks. When the
    /// step ends, what it has changed in the copy becomes an edit.
    /// </summary>
    internal sealed class Touch : StepValue
    {
        public bool Destroyed;
        private readonly Value before;
        private bool begun, wasDestroyed;

        public Touch(RenderedEntity entity) : base(entity) => before = entity.Type.Codec.Zero();

        /// <summary>Reports whether this is the running tick's first access.</summary>
        public bool Begin()
        {
            if (begun) return false;
            Edit? earlier = Entity.Edits?.Sum();
            Destroyed = wasDestroyed = earlier?.Destroyed == true;
            before.CopyFrom(Entity.Value);
            earlier?.Values.WriteTo(before);
            Value.CopyFrom(before);
            return begun = true;
        }

        /// <summary>Returns what the tick has done, if anything is to be kept.</summary>
        public Edit? End(long tick, bool preview)
        {
            begun = false;
            bool destroyed = Destroyed && !wasDestroyed;
            if (preview || (!destroyed && Value.Equal(Value, 0, before, 0, before.Cells.Length))) return null;
            Part[] changed = Array.FindAll(Values.Unlike(Entity.Type.Parts, Value, before), part => !part.Unpredicted);
            return destroyed || changed.Length > 0 ? new Edit(tick, Values.Save(changed, Value), destroyed) : null;
        }
    }
}
