#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;

namespace Afterimage
{
    /// <summary>A piece of a type that travels as a unit, and where it lies in a value and in a row.</summary>
    internal class Part
    {
        public readonly FieldCodec Codec;
        public readonly Field Field;

        /// <summary>As in "Ship.Guns[1].Ammo".</summary>
        public readonly string Path;

        /// <summary>Its first cell, which is the same in every layout.</summary>
        public readonly int At;

        public readonly bool AtSpawn, Unpredicted;
        public int Lane;

        /// <summary>Those that hold it, and then its own.</summary>
        private readonly Field[] fields;

        protected Part(FieldCodec codec, Field[] fields, string path, int at)
        {
            (Codec, this.fields, Path, At) = (codec, fields, path, at);
            Field = fields[^1];
            AtSpawn = fields.Any(field => field.Spawn);
            Unpredicted = fields.Any(field => field.Unpredicted);
        }

        public bool Blends => this is Motion;

        /// <summary>Lists the parts of every audience, with structs and small arrays opened.</summary>
        public static Part[] Of(StructCodec root)
        {
            var parts = new List<Part>();
            void Visit(FieldCodec codec, Field[] fields, string path, int at)
            {
                if (codec is StructCodec holder)
                {
                    foreach (var (field, member, within) in holder.Members)
                    {
                        Visit(member, fields.Append(field).ToArray(), $"{path}.{field.Name}", at + within);
                    }
                }
                else if (codec is ArrayCodec { Flattens: true } array)
                {
                    Field[] inner = fields.Append(fields[^1].Elem!).ToArray();
                    for (int i = 0; i < array.Limit; i++)
                    {
                        Visit(array.Elem, inner, $"{path}[{i}]", at + i * array.Stride);
                    }
                }
                else if (codec is FloatCodec floats && !fields[^1].Snap && !fields.Any(field => field.Spawn))
                {
                    parts.Add(new Motion(floats, fields, path, at));
                }
                else
                {
                    parts.Add(new Part(codec, fields, path, at));
                }
            }
            Visit(root, Array.Empty<Field>(), root.Path, 0);
            return parts.ToArray();
        }

        public bool IsReceivedBy(int viewer)
        {
            foreach (Field field in fields)
            {
                if (!Viewer.Receives(viewer, field)) return false;
            }
            return true;
        }

        /// <summary>Reports whether a viewer's samples have its present value.</summary>
        public bool IsUpdatedFor(int viewer) => !AtSpawn && IsReceivedBy(viewer);

        /// <summary>Reports whether a prediction must get it right.</summary>
        public bool IsCheckedFor(int viewer) => !Unpredicted && IsUpdatedFor(viewer);

        public bool Equal(Value a, Value b) => Value.Equal(a, At, b, At, Codec.Width);

        public void Copy(Value from, Value to) => Value.Copy(from, At, to, At, Codec.Width);
    }

    /// <summary>A part that blends.</summary>
    internal sealed class Motion : Part
    {
        public readonly FloatCodec Floats;

        /// <summary>Where it lies in a pose, which holds every motion's components in the game's units.</summary>
        public int Pose;

        public Motion(FloatCodec codec, Field[] fields, string path, int at) : base(codec, fields, path, at) =>
            Floats = codec;
    }
}
