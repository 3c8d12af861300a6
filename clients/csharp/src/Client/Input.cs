#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;

namespace Afterimage
{
    /// <summary>Sends a client's inputs of one type.</summary>
    public sealed class Outbox<T> where T : struct, IInputData
    {
        /// <summary>Is null for a type that the server lacks.</summary>
        private readonly InputSampler? sampler;

        private readonly FieldBinder binder;
        private readonly Value given, zero;

        /// <summary>The last that a step was given. The next keeps those of its lists that have not changed.</summary>
        private T stepped;

        internal Outbox(InputSampler? sampler)
        {
            StructCodec codec = sampler?.Codec ?? new StructCodec(Array.Empty<Field>(), Array.Empty<FieldCodec>());
            (this.sampler, binder) = (sampler, new FieldBinder(codec));
            (given, zero) = (FieldBinder.Defaults(codec), codec.Zero());
            At(null); // so that a struct which does not fit fails here
        }

        /// <summary>
        /// Gives the player's input as it is now. It holds until the next call, and a press counts for one tick. Call
        /// it before Update, so that it goes with the picture that the player saw. A value outside its field's range is
        /// sent as the nearest within it.
        /// </summary>
        public void Set(T input)
        {
            if (sampler == null) return;
            input.Bind(binder.Begin(given, 0, FieldBinder.Pass.StoreInput));
            sampler.Set(given);
        }

        /// <summary>
        /// Returns the input of a tick as the server will read it, or for none that of another player.
        /// </summary>
        internal T At(long? tick)
        {
            T input = stepped;
            input.Bind(binder.Begin(tick == null || sampler == null
                ? zero
                : sampler.At(tick.Value), 0, FieldBinder.Pass.Load));
            return stepped = input;
        }
    }

    /// <summary>Turns what the game sets in each frame into one input for each tick.</summary>
    internal sealed class InputSampler
    {
        public readonly StructCodec Codec;

        /// <summary>The last tick that has an input.</summary>
        public long Sampled;

        private readonly int index;
        private readonly InputLoop loop;
        private readonly Scene scene;
        private readonly Part[] presses;

        /// <summary>
        /// The input for the next tick as the server will read it, and the one to follow it once a press has run.
        /// </summary>
        private readonly Value held, next;

        private readonly Value[] history;

        /// <summary>Those of the held input, and where another is packed to compare with it.</summary>
        private Writer packed = new(), otherPacked = new();

        private List<long> refs = new(), otherRefs = new();
        private bool isSet;

        /// <summary>The picture of the press that is held, if one is.</summary>
        private (double View, double Lead)? pressedAt;

        private readonly List<(Appearance, Vec3)> drawn = new();

        /// <summary>The last tick that had been sampled when that press was made, or 0 before the first.</summary>
        private long pressedAfter;

        public InputSampler(int index, StructCodec codec, InputLoop loop, Scene scene, int maxReplay)
        {
            Schema.Demand(codec.Size.MaxBytes <= Input.MaxBytes
                && codec.Size.Refs <= Input.MaxRefs, $"the input {codec.Path} is too large");
            (this.index, Codec, this.loop, this.scene) = (index, codec, loop, scene);
            presses = Array.FindAll(Part.Of(codec), part => part.Field.Press);
            (held, next) = (codec.Zero(), codec.Zero());
            history = Enumerable.Range(0, maxReplay + 2).Select(_ => codec.Zero()).ToArray();
        }

        public void Set(Value value)
        {
            bool pressed = false, waiting = pressedAt != null;
            foreach (Part press in presses)
            {
                if (value.Cells[press.At] == 0) continue;
                pressed = true;
                // While a press waits for its tick, the aim and the picture stay as they were then.
                if (waiting) held.Cells[press.At] = 1;
            }
            if (!waiting) pressedAfter = Sampled;
            if (pressed && !waiting)
            {
                pressedAt = loop.Picture();
                loop.Predictor.DrawnPositions(drawn);
            }
            Release(value, next);
            Hold(waiting ? held : value);
            isSet = true;
        }

        /// <summary>Fixes the input of a tick, and sends it unless it is too late for that.</summary>
        public void Sample(long tick, Recorder recorder, bool send)
        {
            bool pressed = pressedAt != null && send && recorder.CanPress;
            if (pressed) history[tick % history.Length].CopyFrom(held);
            else Release(held, history[tick % history.Length]);
            Sampled = tick;
            if (!isSet || !send) return;
            Fill(recorder.Record(index, tick));
            if (!pressed) return;
            Recorded press = Fill(recorder.Press(index, tick));
            press.Waited = pressedAfter == 0 ? 0 : tick - pressedAfter - 1;
            press.Drawn.Assign(drawn);
            pressedAt = null;
            Hold(next);
        }

        public Value At(long tick) => tick > Sampled ? held : history[Util.Mod(tick, history.Length)];

        private Recorded Fill(Recorded input)
        {
            (input.View, input.Lead) = pressedAt ?? loop.Picture();
            input.Packed.Clear().Raw(packed.Span);
            input.Targets.Clear();
            foreach (long id in refs) input.Targets.Add(scene.Find(id)?.Source);
            return input;
        }

        private void Release(Value value, Value into)
        {
            into.CopyFrom(value);
            foreach (Part press in presses) into.Cells[press.At] = 0;
        }

        /// <summary>Rounds an input as it will be on the wire, so that both ends step with the same value.</summary>
        private void Hold(Value value)
        {
            otherRefs.Clear();
            Codec.Write(otherPacked.Clear(), value, 0, false);
            Codec.GetRefs(value, 0, otherRefs);
            if (Util.Same(otherPacked.Span, packed.Span) && Util.Same(otherRefs, refs)) return;
            (packed, otherPacked, refs, otherRefs) = (otherPacked, packed, otherRefs, refs);
            Codec.UnpackWith(packed.Span, refs, held);
            loop.Predictor.Stale = true;
        }
    }
}
