#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;

namespace Afterimage
{
    /// <summary>Sends a client's inputs of one type.</summary>
    public sealed class Outbox<T> where T : struct, IInputData
    {
        private readonly InputSampler sampler;
        private readonly FieldBinder storer;
        private readonly Value given;

        /// <summary>For the present server's version of the type.</summary>
        private (StructCodec? Codec, FieldBinder Binder) loader;

        /// <summary>The last that a step was given. The next keeps those of its lists that have not changed.</summary>
        private T stepped;

        internal Outbox(InputSampler sampler)
        {
            (this.sampler, storer, given) = (sampler, new FieldBinder(sampler.Own), FieldBinder.Defaults(sampler.Own));
            At(null); // so that a struct which does not fit fails here
        }

        /// <summary>
        /// Gives the player's input as it is now. It holds until the next call, and a press counts for one tick. Call
        /// it before Update, so that it goes with the picture that the player saw. A value outside its field's range is
        /// sent as the nearest within it.
        /// </summary>
        public void Set(T input)
        {
            input.Bind(storer.Begin(given, 0, FieldBinder.Pass.StoreInput));
            sampler.Set(given);
        }

        /// <summary>
        /// Returns the input of a tick as the server will read it, or for none that of another player.
        /// </summary>
        internal T At(long? tick)
        {
            if (loader.Codec != sampler.Codec) loader = (sampler.Codec, new FieldBinder(sampler.Codec));
            T input = stepped;
            input.Bind(loader.Binder.Begin(sampler.At(tick), 0, FieldBinder.Pass.Load));
            return stepped = input;
        }
    }

    /// <summary>
    /// Turns what the game sets in each frame into one input for each tick. It keeps that in the game's own version of
    /// the type too, since the next server may have fields that this one lacks.
    /// </summary>
    internal sealed class InputSampler
    {
        public readonly string Name;
        public readonly StructCodec Own;

        /// <summary>The last tick that has an input.</summary>
        public long Sampled;

        private static readonly StructCodec Absent = new(Array.Empty<Field>(), Array.Empty<FieldCodec>());
        private readonly InputLoop loop;
        private readonly Scene scene;

        /// <summary>
        /// In the game's version: the input for the next tick, and the one to follow it once a press has run.
        /// </summary>
        private readonly Value given, next;

        private readonly Part[] ownPresses;

        /// <summary>In the server's version: the inputs of past ticks.</summary>
        private readonly Value[] history;

        /// <summary>The input for the next tick as the server will read it, and what that is made from.</summary>
        private Value held = Absent.Zero(), converted = Absent.Zero(), defaults = Absent.Zero(), zero = Absent.Zero();

        /// <summary>The server's presses, and those of the game's that it has.</summary>
        private Part[] presses = Array.Empty<Part>(), servedPresses = Array.Empty<Part>();

        /// <summary>The server's number for the type, or -1 if it lacks that.</summary>
        private int index;

        /// <summary>Those of the held input, and where another is packed to compare with it.</summary>
        private Writer packed = new(), otherPacked = new();

        private List<long> refs = new(), otherRefs = new();
        private bool isSet;

        /// <summary>The picture of the press that is held, if one is.</summary>
        private (double View, double Lead)? pressedAt;

        private readonly List<(Appearance, Vec3)> drawn = new();

        /// <summary>The last tick that had been sampled when that press was made, or 0 before the first.</summary>
        private long pressedAfter;

        public InputSampler(TypeSchema type, Schema schema, InputLoop loop, Scene scene, int maxReplay)
        {
            (Name, Own, this.loop, this.scene) = (type.Name, Compile(type, schema), loop, scene);
            (given, next, ownPresses) = (Own.Zero(), Own.Zero(), PressesOf(Own));
            history = Enumerable.Repeat(zero, maxReplay + 2).ToArray();
        }

        /// <summary>The present server's version of the type, which has no fields if that lacks it.</summary>
        public StructCodec Codec { get; private set; } = Absent;

        public static StructCodec Compile(TypeSchema type, Schema schema)
        {
            StructCodec codec = Afterimage.Bind.Compile(type, schema);
            bool fits = codec.Size.MaxBytes <= Input.MaxBytes && codec.Size.Refs <= Input.MaxRefs;
            Schema.Demand(fits, $"the input {type.Name} is too large");
            return codec;
        }

        /// <summary>Follows a server's version of the type, and keeps what the game has given.</summary>
        public void Bind(Context context)
        {
            StructCodec was = Codec;
            index = context.IndexOfInput(Name);
            Codec = index < 0 ? Absent : context.Inputs[index];
            presses = PressesOf(Codec);
            servedPresses = Array.FindAll(ownPresses, own => presses.Any(press => press.Path == own.Path));
            (held, converted, zero, defaults) = (Codec.Zero(), Codec.Zero(), Codec.Zero(), FieldBinder.Defaults(Codec));
            for (int i = 0; i < history.Length; i++)
            {
                Value past = history[i];
                history[i] = (isSet ? defaults : zero).Clone();
                Conversion.Copy(was, past, Codec, history[i], FieldBinder.Pass.StoreInput);
            }
            if (!Array.Exists(servedPresses, press => given.Cells[press.At] != 0)) pressedAt = null;
            if (pressedAt == null) given.CopyFrom(next);
            if (isSet) Pack(true);
        }

        public void Set(Value value)
        {
            bool pressed = false, added = false, waiting = pressedAt != null;
            foreach (Part press in servedPresses)
            {
                if (value.Cells[press.At] == 0) continue;
                pressed = true;
                // While a press waits for its tick, the aim and the picture stay as they were then.
                if (waiting) (given.Cells[press.At], added) = (1, true);
            }
            Release(ownPresses, value, next);
            if (added) Pack();
            if (waiting) return;
            pressedAfter = Sampled;
            if (pressed)
            {
                pressedAt = loop.Picture();
                loop.Predictor.DrawnPositions(drawn);
            }
            Hold(pressed ? value : next);
        }

        /// <summary>Fixes the input of a tick, and sends it unless it is too late for that.</summary>
        public void Sample(long tick, Recorder recorder, bool send)
        {
            bool pressed = pressedAt != null && send && recorder.CanPress;
            if (pressed) history[tick % history.Length].CopyFrom(held);
            else Release(presses, held, history[tick % history.Length]);
            Sampled = tick;
            if (!isSet || !send) return;
            Fill(recorder.Record(this, tick));
            if (!pressed) return;
            Recorded press = Fill(recorder.Press(this, tick));
            press.Waited = pressedAfter == 0 ? 0 : tick - pressedAfter - 1;
            press.Drawn.Assign(drawn);
            pressedAt = null;
            Hold(next);
        }

        /// <summary>Returns the input of a tick, or for none that of another player.</summary>
        public Value At(long? tick) =>
            tick is not long known ? zero : known > Sampled ? held : history[Util.Mod(known, history.Length)];

        /// <summary>Packs a recorded input again, for a server of another build.</summary>
        public Recorded Repack(Recorded input, Context context)
        {
            Recorded other = input.Copy();
            other.Type = context.IndexOfInput(Name);
            if (other.Type < 0) return other;
            StructCodec codec = context.Inputs[other.Type];
            Value value = FieldBinder.Defaults(codec);
            Conversion.Copy(Own, input.Given, codec, value, FieldBinder.Pass.StoreInput);
            codec.Write(other.Packed, value, 0, false);
            var ids = new List<long>();
            codec.GetRefs(value, 0, ids);
            other.Targets.AddRange(ids.Select(id => scene.Find(id)?.Source));
            return other;
        }

        private static Part[] PressesOf(StructCodec codec) => Array.FindAll(Part.Of(codec), part => part.Field.Press);

        private static void Release(Part[] presses, Value value, Value into)
        {
            into.CopyFrom(value);
            foreach (Part press in presses) into.Cells[press.At] = 0;
        }

        private Recorded Fill(Recorded input)
        {
            input.Type = index;
            (input.View, input.Lead) = pressedAt ?? loop.Picture();
            input.Given.CopyFrom(given);
            input.Packed.Clear().Raw(packed.Span);
            input.Targets.Clear();
            foreach (long id in refs) input.Targets.Add(scene.Find(id)?.Source);
            return input;
        }

        private void Hold(Value value)
        {
            if (isSet && Value.Equal(value, 0, given, 0, Own.Width)) return;
            given.CopyFrom(value);
            Pack(!isSet);
            isSet = true;
        }

        /// <summary>Rounds the input as it will be on the wire, so that both ends step with the same value.</summary>
        private void Pack(bool first = false)
        {
            converted.CopyFrom(defaults);
            Conversion.Copy(Own, given, Codec, converted, FieldBinder.Pass.StoreInput);
            otherRefs.Clear();
            Codec.Write(otherPacked.Clear(), converted, 0, false);
            Codec.GetRefs(converted, 0, otherRefs);
            if (!first && Util.Same(otherPacked.Span, packed.Span) && Util.Same(otherRefs, refs)) return;
            (packed, otherPacked, refs, otherRefs) = (otherPacked, packed, otherRefs, refs);
            Codec.UnpackWith(packed.Span, refs, held);
            loop.Predictor.Stale = true;
        }
    }
}
