#nullable enable
using System;

namespace Afterimage
{
    /// <summary>A token bucket that counts packets. It starts full.</summary>
    internal sealed class PacketBucket
    {
        private readonly double perSecond, burst;
        private double refilledAt = double.NegativeInfinity;

        public PacketBucket(double perSecond, double burst) =>
            (this.perSecond, this.burst, Tokens) = (perSecond, burst, burst);

        public double Tokens { get; private set; }

        /// <summary>
        /// Returns how many packets a second a server reads from one client. A client keeps to three quarters of it.
        /// </summary>
        public static double ReadRate(int tickRate) => Math.Clamp(64 * tickRate, 1024, 3840);

        public void Refill(double now)
        {
            Tokens = Math.Min(Tokens + perSecond * Math.Max(now - refilledAt, 0) / 1000, burst);
            refilledAt = now;
        }

        /// <summary>Takes a token, if there is one.</summary>
        public bool Take()
        {
            if (Tokens < 1) return false;
            Tokens--;
            return true;
        }
    }
}
