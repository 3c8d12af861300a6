// An input that is resent after a loss comes too late, so each is repeated in the next few packets. A press is repeated
// until the server says that it has run, so none is lost. Start at Recorder.Send.

#nullable enable
using System;
using System.Collections.Generic;

namespace Afterimage
{
    /// <summary>An input, with what it takes to address it to any server.</summary>
    internal sealed class Recorded : Input
    {
        public readonly InputSampler Sampler;

        /// <summary>In the game's own version of the type.</summary>
        public readonly Value Given;

        public readonly List<Appearance?> Targets = new();

        /// <summary>
        /// These count only in a press. It waited so many ticks for its own, and the client's entities were drawn
        /// there.
        /// </summary>
        public readonly List<(Appearance Source, Vec3 Pos)> Drawn = new();

        /// <summary>The server's number for its type, or -1 if that lacks it.</summary>
        public int Type;

        public long Number, Waited;

        public Recorded(InputSampler sampler) => (Sampler, Given) = (sampler, sampler.Own.Zero());

        /// <summary>Copies all that is the same for every server.</summary>
        public Recorded Copy()
        {
            var copy = new Recorded(Sampler) { Tick = Tick, View = View, Lead = Lead };
            (copy.Number, copy.Waited) = (Number, Waited);
            copy.Given.CopyFrom(Given);
            copy.Drawn.Assign(Drawn);
            return copy;
        }

        public Recorded RepackedFor(Context context) => Sampler.Repack(this, context);

        /// <summary>
        /// Sets the references for a server. It fails if that lacks the type, or has yet to give one of them a NetID.
        /// </summary>
        public bool AddressTo(Replica replica)
        {
            if (Type < 0) return false;
            Refs.Clear();
            foreach (Appearance? target in Targets)
            {
                if (replica.Translate(target) is not NetID netID) return false;
                Refs.Add(netID);
            }
            return true;
        }
    }

    internal sealed class Recorder
    {
        /// <summary>How many packets carry each input.</summary>
        private const int Repeats = 6;

        private const int MaxPresses = 64;

        /// <summary>
        /// Small presses all go at once, so that a fresh one need not wait for round trips behind those that have
        /// expired.
        /// </summary>
        private const int LeastPresses = 16, PressRoom = 2048, PressOverhead = 10;

        /// <summary>By type: those of consecutive ticks, newest first, and those to be used again.</summary>
        private readonly Dictionary<InputSampler, (List<Recorded> Recent, Stack<Recorded> Spare)> byType = new();

        private readonly List<Recorded> presses = new();

        /// <summary>The latest presses that have run, each with a frame by which it had.</summary>
        private readonly List<(long Tick, long Frame)> ran = new(MaxPresses + 1);

        private readonly Input[] run = new Input[Uplink.MaxRun];

        private readonly List<(int, Vec3)> drawn = new(Input.MaxDrawn);

        private long count;

        public bool CanPress => presses.Count < MaxPresses;

        /// <summary>
        /// Returns how many inputs a packet should carry, if it has fresh new ones and usually has perPacket. When slow
        /// frames bring many at once, one repeat is enough: the next would come too late.
        /// </summary>
        public static int RunLength(int perPacket, long fresh) =>
            (int)Math.Min(Math.Max(Repeats * perPacket, 2 * fresh), Uplink.MaxRun);

        /// <summary>Returns the input of a tick, for the caller to fill.</summary>
        public Recorded Record(InputSampler type, long tick)
        {
            if (!byType.ContainsKey(type)) byType[type] = (new(), new());
            var (inputs, spare) = byType[type];
            int kept = inputs.Count > 0 && inputs[0].Tick == tick - 1 ? Math.Min(inputs.Count, Uplink.MaxRun - 1) : 0;
            for (int i = kept; i < inputs.Count; i++) spare.Push(inputs[i]);
            inputs.Truncate(kept);
            inputs.Insert(0, Take(type, tick));
            return inputs[0];
        }

        /// <summary>Returns the next press, for the caller to fill.</summary>
        public Recorded Press(InputSampler type, long tick)
        {
            presses.Add(Take(type, tick));
            presses[^1].Number = ++count;
            return presses[^1];
        }

        /// <summary>Takes the count, modulo 256, of the presses that the server had run by a frame.</summary>
        public void Confirm(int pressesRun, long frame)
        {
            for (; presses.Count > 0 && (sbyte)(pressesRun - presses[0].Number) >= 0; presses.RemoveAt(0))
            {
                ran.Add((presses[0].Tick, frame));
                if (ran.Count > MaxPresses) ran.RemoveAt(0);
                byType[presses[0].Sampler].Spare.Push(presses[0]);
            }
        }

        /// <summary>Reports whether the press of a tick may not have run by a frame.</summary>
        public bool Awaits(long tick, long frame)
        {
            bool awaits = false;
            foreach (Recorded press in presses) awaits |= press.Tick == tick;
            foreach (var press in ran) awaits |= press.Tick == tick && press.Frame > frame;
            return awaits;
        }

        /// <summary>Gives up the presses that are under way, for a server that has run a given count.</summary>
        public void Restart(int pressesRun)
        {
            presses.Clear();
            count = pressesRun;
        }

        /// <summary>Packs again the presses that follow the count that a server of another build has run.</summary>
        public void Rebind(int pressesRun, Context context)
        {
            Confirm(pressesRun, 0);
            foreach (var (recent, _) in byType.Values) recent.Clear();
            List<Recorded> repacked = presses.ConvertAll(press => press.RepackedFor(context));
            Restart(pressesRun);
            presses.AddRange(repacked.FindAll(press => press.Type >= 0));
            foreach (Recorded press in presses) press.Number = ++count;
        }

        /// <summary>
        /// Makes a tick the last that was recorded. Pending presses that were for later ticks become due at once.
        /// </summary>
        public void SetBack(long tick)
        {
            foreach (Recorded press in presses) press.Tick = Math.Min(press.Tick, Math.Max(tick, 1));
            foreach (var (recent, _) in byType.Values) recent.RemoveAll(input => input.Tick > tick);
        }

        /// <summary>
        /// Adds the presses that have not run, and a number of the latest inputs. One waits until the server has a
        /// NetID for each of its entities, and so do those after it. A server of another build needs them repacked.
        /// </summary>
        public void Send(Session to, int length, bool repack)
        {
            var (uplink, replica) = (to.Uplink, to.Replica);
            for (int i = 0, room = PressRoom; i < presses.Count; i++)
            {
                Recorded press = repack ? presses[i].RepackedFor(to.Context) : presses[i];
                room -= PressOverhead + press.Packed.Length + press.Targets.Count * Wire.MaxNetIDBytes
                    + press.Drawn.Count * Input.DrawnBytes;
                if ((i >= LeastPresses && room < 0) || !press.AddressTo(replica)) break;
                drawn.Clear();
                foreach (var (source, pos) in press.Drawn)
                {
                    // Another server has other slots, and can do without.
                    if (replica.Slots.Exact(source.NetID) == source) drawn.Add((source.Slot, pos));
                }
                uplink.Press(press.Type, press.Number, press.Waited, press, drawn);
            }
            foreach (var (recent, _) in byType.Values)
            {
                int ready = 0, type = 0;
                for (; ready < Math.Min(length, recent.Count); ready++)
                {
                    Recorded input = repack ? recent[ready].RepackedFor(to.Context) : recent[ready];
                    if (!input.AddressTo(replica)) break;
                    (run[ready], type) = (input, input.Type);
                }
                if (ready > 0) uplink.Inputs(type, run.AsSpan(0, ready));
            }
        }

        private Recorded Take(InputSampler type, long tick)
        {
            Recorded input = byType[type].Spare.TryPop(out Recorded? spare) ? spare : new Recorded(type);
            input.Tick = tick;
            return input;
        }
    }
}
