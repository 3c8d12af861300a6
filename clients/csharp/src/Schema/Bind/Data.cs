#nullable enable
using System;
using System.Globalization;

namespace Afterimage
{
    /// <summary>A struct whose fields travel. <c>afterimage gen cs</c> writes them.</summary>
    public interface IData
    {
        /// <summary>
        /// Passes each field through the binder, and assigns the result to it. The fields and their order must be the
        /// same in every call.
        /// </summary>
        void Bind(FieldBinder fields);
    }

    /// <summary>A type of the schema.</summary>
    public interface INamedData : IData
    {
        /// <summary>Its name in the schema.</summary>
        string TypeName { get; }
    }

    /// <summary>The state of an entity, which a client has a View of.</summary>
    public interface IEntityData : INamedData { }

    /// <summary>An input, which a client has an Outbox for.</summary>
    public interface IInputData : INamedData { }

    /// <summary>A message, for Tell and Inbox.</summary>
    public interface IMessageData : INamedData { }

    /// <summary>A request, for AskAsync, and the type of its reply.</summary>
    public interface IRequestData<TReply> : INamedData where TReply : struct, IData { }

    /// <summary>Names an entity on this client. It is never reused, and the default names none.</summary>
    public readonly struct Entity : IEquatable<Entity>
    {
        internal Entity(long id) => Id = id;

        /// <summary>A number that no other entity has on this client, or 0 for none.</summary>
        public long Id { get; }

        /// <summary>Whether it names no entity.</summary>
        public bool IsNone => Id == 0;

        /// <summary>Whether both name the same entity.</summary>
        public static bool operator ==(Entity a, Entity b) => a.Id == b.Id;

        /// <summary>Whether they name different entities.</summary>
        public static bool operator !=(Entity a, Entity b) => a.Id != b.Id;

        /// <summary>Whether both name the same entity.</summary>
        public bool Equals(Entity other) => Id == other.Id;

        /// <summary>Whether the other names the same entity.</summary>
        public override bool Equals(object? obj) => obj is Entity other && Equals(other);

        /// <summary>A hash of the number.</summary>
        public override int GetHashCode() => Id.GetHashCode();

        /// <summary>The number, as text.</summary>
        public override string ToString() => Id.ToString(CultureInfo.InvariantCulture);
    }

    /// <summary>Go's time.Time, to the nanosecond, which is finer than a DateTime. The default is no time.</summary>
    public readonly struct Timestamp : IEquatable<Timestamp>
    {
        private const long NanosecondsPerTick = 100;

        /// <summary>Makes a time from nanoseconds since 1970.</summary>
        public Timestamp(long unixNanoseconds) => Cell = unixNanoseconds ^ long.MinValue;

        /// <summary>Converts a time. One outside the years 1678 to 2262 is an OverflowException.</summary>
        public Timestamp(DateTimeOffset time)
            : this(checked((time - DateTimeOffset.UnixEpoch).Ticks * NanosecondsPerTick)) { }

        /// <summary>Nanoseconds since 1970, or null for no time.</summary>
        public long? UnixNanoseconds => Cell == 0 ? null : Cell ^ long.MinValue;

        internal long Cell { get; }

        /// <summary>Whether both are the same time.</summary>
        public static bool operator ==(Timestamp a, Timestamp b) => a.Cell == b.Cell;

        /// <summary>Whether they are different times.</summary>
        public static bool operator !=(Timestamp a, Timestamp b) => a.Cell != b.Cell;

        /// <summary>The time in UTC, or null for no time.</summary>
        public DateTimeOffset? ToDateTimeOffset() =>
            UnixNanoseconds is long since ? DateTimeOffset.UnixEpoch.AddTicks(since / NanosecondsPerTick) : null;

        /// <summary>Whether both are the same time.</summary>
        public bool Equals(Timestamp other) => Cell == other.Cell;

        /// <summary>Whether the other is the same time.</summary>
        public override bool Equals(object? obj) => obj is Timestamp other && Equals(other);

        /// <summary>A hash of the time.</summary>
        public override int GetHashCode() => Cell.GetHashCode();

        /// <summary>The time in the form of RFC 3339, or "none".</summary>
        public override string ToString() => ToDateTimeOffset()?.ToString("o", CultureInfo.InvariantCulture) ?? "none";

        internal static Timestamp FromCell(long cell) => new(cell ^ long.MinValue);
    }
}
