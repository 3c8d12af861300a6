// An input that is resent after a loss comes too late, so each is repeated in the next few packets. A press is repeated
// until the server says that it has run, so none is lost. Start at Recorder.Send.

#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;

namespace Afterimage
{
    /// <summary>An input, with what it takes to address it to any server.</summary>
    internal sealed class Recorded : Input
    {
        public readonly List<Appearance?> Targets = new();

        /// <summary>
        /// These count only in a press. It waited so many ticks for its own, and the client's entities were drawn
        /// there.
        /// </summary>
        public readonly List<(Appearance Source, Vec3 Pos)> Drawn = new();

        public int Type;
        public long Number, Waited;

        /// <summary>
        /// Sets the references for a server. It fails if that has yet to give a NetID to one of them.
        /// </summary>
        public bool AddressTo(Replica replica)
        {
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

        /// <summary>By type: those of consecutive ticks, newest first.</summary>
        private readonly List<Recorded>[] recent;

        private readonly List<Recorded> presses = new();
        private readonly Stack<Recorded> spare = new();

        /// <summary>The latest presses that have run, each with a frame by which it had.</summary>
        private readonly List<(long Tick, long Frame)> ran = new(MaxPresses + 1);

        private readonly Input[] run = new Input[Uplink.MaxRun];

        private readonly List<(int, Vec3)> drawn = new(Input.MaxDrawn);

        private long count;

        public Recorder(int types) => recent = Enumerable.Range(0, types).Select(_ => new List<Recorded>()).ToArray();

        public bool CanPress => presses.Count < MaxPresses;

        /// <summary>
        /// Returns how many inputs a packet should carry, if it has fresh new ones and usually has perPacket. When slow
        /// frames bring many at once, one repeat is enough: the next would come too late.
        /// </summary>
        public static int RunLength(int perPacket, long fresh) =>
            (int)Math.Min(Math.Max(Repeats * perPacket, 2 * fresh), Uplink.MaxRun);

        /// <summary>Returns the input of a tick, for the caller to fill.</summary>
        public Recorded Record(int type, long tick)
        {
            List<Recorded> inputs = recent[type];
            int kept = inputs.Count > 0 && inputs[0].Tick == tick - 1 ? Math.Min(inputs.Count, Uplink.MaxRun - 1) : 0;
            for (int i = kept; i < inputs.Count; i++) spare.Push(inputs[i]);
            inputs.Truncate(kept);
            inputs.Insert(0, Take(type, tick));
            return inputs[0];
        }

        /// <summary>Returns the next press, for the caller to fill.</summary>
        public Recorded Press(int type, long tick)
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
                spare.Push(presses[0]);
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

        /// <summary>
        /// Makes a tick the last that was recorded. Pending presses that were for later ticks become due at once.
        /// </summary>
        public void SetBack(long tick)
        {
            foreach (Recorded press in presses) press.Tick = Math.Min(press.Tick, Math.Max(tick, 1));
            foreach (List<Recorded> inputs in recent) inputs.RemoveAll(input => input.Tick > tick);
        }

        /// <summary>
        /// Adds the presses that have not run, and a number of the latest inputs. One waits until the server has a
        /// NetID for each of its entities, and so do those after it.
        /// </summary>
        public void Send(Uplink uplink, int length, Replica replica)
        {
            for (int i = 0, room = PressRoom; i < presses.Count; i++)
            {
                Recorded press = presses[i];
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
            for (int type = 0; type < recent.Length; type++)
            {
                int ready = 0;
                for (; ready < Math.Min(length, recent[type].Count) && recent[type][ready].AddressTo(replica); ready++)
                {
                    run[ready] = recent[type][ready];
                }
                if (ready > 0) uplink.Inputs(type, run.AsSpan(0, ready));
            }
        }

        private Recorded Take(int type, long tick)
        {
            Recorded input = spare.Count > 0 ? spare.Pop() : new Recorded();
            (input.Type, input.Tick) = (type, tick);
            return input;
        }
    }
}
