#nullable enable
using System;

namespace Afterimage
{
    /// <summary>
    /// A clock that follows a noisy target by running fast or slow. By itself it never runs backwards.
    /// </summary>
    internal sealed class Slew
    {
        // An error of up to NoiseMs is corrected over SlowMs, by 10% of the speed at most, which a player does not
        // notice. What lies beyond that is a real change, and is corrected over FastMs.
        private const double NoiseMs = 50, SlowMs = 500, FastMs = 250;

        /// <summary>A share of the normal speed.</summary>
        private const double MaxSpeedUp = 0.75;

        /// <summary>Further behind than this, slewing would take too long.</summary>
        private const double FarBehindMs = 500;

        private readonly Cadence cadence;
        private double? last;
        private double lastSpeed = 1;

        public Slew(Cadence cadence) => this.cadence = cadence;

        /// <summary>In ticks, as of the last advance.</summary>
        public double Time { get; private set; }

        /// <summary>
        /// Brings a clock to a stop. It runs on for a fifth of a span, and then slows evenly over the rest. Given how
        /// far past the start of the span the clock would be, this returns the time that it has lost, and its speed.
        /// </summary>
        public static (double Lost, double Speed) EaseOut(double past, double span)
        {
            double slowed = past - span / 5, length = span * 4 / 5;
            if (slowed <= 0) return (0, 1);
            if (slowed >= length) return (slowed - length / 2, 0);
            return (slowed * slowed / length / 2, 1 - slowed / length);
        }

        public void Set(double now, double time) => (Time, last, lastSpeed) = (time, now, 1);

        /// <summary>Moves on to now and towards a target, which moves at a share of the tick rate.</summary>
        public double Advance(double now, double target, double targetSpeed)
        {
            if (last == null) Set(now, target);
            double elapsed = cadence.Ticks(now - last!.Value);
            if (elapsed <= 0) return Time;
            double speed = (lastSpeed + targetSpeed) / 2;
            double behind = target - Time - speed * elapsed;
            (last, lastSpeed) = (now, targetSpeed);
            if (behind > cadence.Ticks(FarBehindMs)) return Time = target;
            if (speed == 0) return Time;
            double noise = speed * cadence.Ticks(NoiseMs);
            double small = Util.Clamp(behind, -noise, noise);
            double Share(double ms) => Math.Min(elapsed / cadence.Ticks(ms), 1);
            double correction = small * Share(SlowMs) + (behind - small) * Share(FastMs);
            return Time += Math.Max(speed * elapsed + Math.Min(correction, MaxSpeedUp * elapsed), 0);
        }
    }
}
