#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.ExceptionServices;

namespace Afterimage
{
    /// <summary>Has the game's copy of something that an update changes.</summary>
    internal interface IPublisher
    {
        /// <summary>Brings the copy up to date. All do this before any event is raised.</summary>
        void Refresh();
    }

    /// <summary>The handlers of one event, listed so that each can be called by itself with no allocation.</summary>
    internal sealed class Handlers<T> where T : Delegate
    {
        private Delegate? combined;

        /// <summary>Is replaced and never changed, so a handler may add or remove one.</summary>
        public T[] All { get; private set; } = Array.Empty<T>();

        public void Add(T? handler) => Set(Delegate.Combine(combined, handler));

        public void Remove(T? handler) => Set(Delegate.Remove(combined, handler));

        private void Set(Delegate? handlers) =>
            (combined, All) = (handlers, handlers?.GetInvocationList().Cast<T>().ToArray() ?? Array.Empty<T>());
    }

    /// <summary>
    /// Calls the game's handlers. One that throws does not keep the others from their events: its error waits for the
    /// end.
    /// </summary>
    internal sealed class Callbacks
    {
        private readonly List<Exception> errors = new();
        public bool IsUpdating { get; private set; }

        public void Begin()
        {
            if (IsUpdating)
            {
                throw new InvalidOperationException("Update was called from within Update, or on two threads at once");
            }
            IsUpdating = true;
        }

        public void Fail(Exception error) => errors.Add(error);

        public void Raise<T>(Handlers<Action<T>> handlers, T argument)
        {
            foreach (Action<T> handler in handlers.All)
            {
                try
                {
                    handler(argument);
                }
                catch (Exception error)
                {
                    Fail(error);
                }
            }
        }

        public void End()
        {
            IsUpdating = false;
            if (errors.Count == 0) return;
            Exception error = errors.Count == 1 ? errors[0] : new AggregateException(errors);
            errors.Clear();
            ExceptionDispatchInfo.Throw(error);
        }
    }
}
